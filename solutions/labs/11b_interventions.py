# %% [markdown]
# # 11b. Interventions: which program does a network run?
#
# Here are four objects, in two pairs: A A and B C. The first pair matches and the
# second does not, so the pairs are *unlike*. A A and B B are *alike*, and so are A B
# and C D. This task is called **hierarchical equality**, because it asks whether two
# equalities are equal.
#
# Below are two programs that solve it. They agree on every input, so no test set could
# tell you which of them a network has learned. You will tell them apart by reaching in
# while the network runs, and changing a variable. Then you will take the same tools to
# a pretrained Transformer, and find a place where it holds a fact of grammar that makes
# almost no difference to what it says.
#
# Allow two hours, and a download of 170 MB. This is the course's second question: *do
# networks manipulate symbols inside their vectors, and how could we know?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import models, training, viz
from nslab.lab import effects, expect, expect_gradients, require

# %%
Values = dict[str, Any]  # the value of each variable
Program = dict[str, Callable[[Values], Any]]  # the rule for each variable, in order

COMPARE: Program = {
    "left": lambda v: v["w"] == v["x"],
    "right": lambda v: v["y"] == v["z"],
    "alike": lambda v: v["left"] == v["right"],
}
COUNT: Program = {  # the pairs are alike if two match, or none does
    "both": lambda v: (v["w"] == v["x"]) & (v["y"] == v["z"]),
    "either": lambda v: (v["w"] == v["x"]) | (v["y"] == v["z"]),
    "alike": lambda v: v["both"] == v["either"],
}


def run(program: Program, objects: Sequence) -> Values:
    """The value of every variable, given the four objects w, x, y and z."""
    values = dict(zip("wxyz", objects))
    for name, rule in program.items():
        values[name] = rule(values)
    return values


# %%
rows = []
for objects in ["AABB", "AABC", "ABCC", "ABCD"]:
    answers = [str(run(program, objects)["alike"]) for program in (COMPARE, COUNT)]
    rows.append([list(objects), *answers])
viz.draw_rows(rows, header=["w x y z", "COMPARE says alike", "COUNT says alike"])

# %% [markdown]
# ## An intervention by hand
#
# A program of this kind, in which each variable is computed from earlier ones, is
# called a **causal model**. Take two inputs, the **base** and the **source**. Run the
# program on the base, but force one variable to take the value that it has for the
# source. This is an **interchange intervention**.
#
# Let the base be A A B C, and the source D E F F. Both are unlike. **Predict** what
# `COMPARE` says if we interchange `left`. Then step through it.


# %%
def draw_compare(values: Values, forced: bool = False) -> viz.Drawing:
    """COMPARE with these values. If `left` is forced, the source supplies it."""
    node = {name: f"{name} = {value}" for name, value in values.items()}
    edges = {}
    for tail, head in [("w", "left"), ("x", "left"), ("y", "right"), ("z", "right")]:
        if not (forced and head == "left"):
            edges[node[tail], node[head]] = "=="
    transplant = ("the source", node["left"])
    if forced:
        edges[transplant] = "force"
    edges[node["left"], node["alike"]] = "=="
    edges[node["right"], node["alike"]] = "=="
    return viz.draw_dag(edges, marked=[transplant])


# %%
on_base = run(COMPARE, "AABC")
on_source = run(COMPARE, "DEFF")
cut = on_base | {"left": on_source["left"], "alike": "?"}
finished = cut | {"alike": cut["left"] == cut["right"]}
viz.Stepper(
    [
        (draw_compare(on_base), "1. Left alone, the base is unlike."),
        (draw_compare(on_source), "2. So is the source. Note its value of left."),
        (draw_compare(cut, True), "3. In the base, cut left off from w and x."),
        (draw_compare(finished, True), "4. With the source's left, compute the rest."),
    ]
)

# %% [markdown]
# The answer is one that neither input gives by itself. Now interchange `both` in
# `COUNT`, on paper. It is false for the base and for the source, so nothing changes.
# Two programs that agree on every input can disagree under intervention.
#
# ### Exercise 1: intervene on a program (10 minutes)
#
# `variable` is one of the program's own, never an input. Leave `program` as it was.


# %% exercise
def interchange(
    program: Program, base: Sequence, source: Sequence, variable: str
) -> Values:
    """Every value in a run on `base`, with `variable` as it is for `source`."""
    # BEGIN SOLUTION
    forced = run(program, source)[variable]
    changed = program | {variable: lambda values: forced}
    return run(changed, base)
    # END SOLUTION


# %% check
@lab.check("interchange")
def check_interchange(interchange: Callable) -> None:
    for program, base, source, variable, changes in [
        (COMPARE, "AABC", "DEFF", "left", {"left": False, "alike": True}),
        (COMPARE, "AABC", "DEFF", "right", {"right": True, "alike": True}),
        (COMPARE, "AABC", "DDEE", "left", {}),
        (COMPARE, "AABC", "DDEE", "alike", {"alike": True}),
        (COUNT, "AABC", "DDEE", "both", {"both": True, "alike": True}),
    ]:
        untouched = run(program, base)
        expected = untouched | changes
        stale = expected | {"alike": untouched["alike"]}
        mistakes = [
            (untouched, "The variable's own rule has overwritten the forced value."),
            (stale, "Later variables must be computed from the forced value."),
        ]
        given = {"base": base, "source": source, "variable": variable}
        argument = dict(program)
        obtained = interchange(argument, base, source, variable)
        expect(obtained, expected, given=given, mistakes=mistakes)
        require(argument == program, "You changed `program`. Change a copy of it.")


# %% hints [markdown]
# ### I don't know where to start
# `run(program, source)[variable]` is the value to force. Then write the loop of `run`
# again, or give `run` a copy of the program in which one rule returns that value.


# %% wrong
@lab.wrong("interchange")
def forces_too_late(program: Program, base: str, source: str, variable: str) -> Values:
    return run(program, base) | {variable: run(program, source)[variable]}


@lab.wrong("interchange")
def always_flips(program: Program, base: str, source: str, variable: str) -> Values:
    flipped = not run(program, base)[variable]
    return run(program | {variable: lambda values: flipped}, base)


@lab.wrong("interchange")
def spoils_the_program(
    program: Program, base: str, source: str, variable: str
) -> Values:
    forced = run(program, source)[variable]
    program[variable] = lambda values: forced
    return run(program, base)


# %% right
@lab.right("interchange")
def loops_again(program: Program, base: str, source: str, variable: str) -> Values:
    values = dict(zip("wxyz", base))
    for name, rule in program.items():
        values[name] = run(program, source)[name] if name == variable else rule(values)
    return values


# %% [markdown]
# ## Networks that solve the task
#
# For a network, an object is a random vector of four numbers, so an input has sixteen.
# We keep some objects for making choices (**development**) and some for the test, so
# memorising objects will not help. The programs see each object's row number, and work
# on a whole batch at once.

# %%
OBJECTS = 2 * torch.rand(30_000, 4, device=lab.device) - 1
TRAIN = range(20_000)
DEV = range(20_000, 25_000)
TEST = range(25_000, 30_000)
vectors = [tuple(vector) for vector in OBJECTS.tolist()]
lab.held_out(vectors[TEST.start :], train=vectors[: TEST.start])


def draw_inputs(count: int, part: range) -> tuple[Tensor, Tensor]:
    """Row numbers [4, count] and vectors [count, 16]. Half of the pairs match."""
    numbers = torch.randint(part.start, part.stop, (4, count), device=lab.device)
    matches = torch.rand(2, count, device=lab.device) < 0.5
    numbers[1] = torch.where(matches[0], numbers[0], numbers[1])
    numbers[3] = torch.where(matches[1], numbers[2], numbers[3])
    return numbers, OBJECTS[numbers.T].flatten(1)


def examples(count: int, part: range) -> tuple[Tensor, Tensor]:
    numbers, x = draw_inputs(count, part)
    return x, run(COMPARE, numbers)["alike"].long()


# %% [markdown]
# The network has three hidden layers of 16 neurons. It is trained on answers alone, and
# never hears of `left` or `both`. We train eight **plain** networks from different
# seeds. For comparison, three more get **weight decay**, a steady shrinking of the
# weights, and three get no training.

# %%
viz.draw_dag(
    {
        ("w x y z", "layer 1"): "network[0]:\nlinear, ReLU",
        ("layer 1", "layer 2"): "network[1]:\nlinear, ReLU",
        ("layer 2", "layer 3"): "network[2]:\nlinear, ReLU",
        ("layer 3", "2 logits"): "network[3]:\nlinear",
    }
)


# %%
def build_network() -> nn.Sequential:
    hidden = [nn.Sequential(nn.Linear(16, 16), nn.ReLU()) for _ in range(3)]
    return nn.Sequential(*hidden, nn.Linear(16, 2))


def task_batch(step: int) -> tuple[Tensor, Tensor]:
    return examples(256, TRAIN)


def task_loss(network: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    return F.cross_entropy(network(x), y)


def percent_right(logits: Tensor, y: Tensor) -> float:
    return 100 * (logits.argmax(dim=-1) == y).float().mean().item()


# %%
PLAIN = [f"plain {i + 1}" for i in range(lab.pick(smoke=1, laptop=8, full=30))]
few = lab.pick(smoke=1, laptop=3, full=10)
DECAYED = [f"decayed {i + 1}" for i in range(few)]
UNTRAINED = [f"untrained {i + 1}" for i in range(few)]

steps = lab.pick(smoke=2, laptop=2000, full=10_000)
plans = []
for i, name in enumerate(PLAIN + DECAYED):
    decay = 0.2 if name in DECAYED else 0.0
    seed = 100 * lab.seed + i
    settings = {"steps": steps, "lr": 0.01, "weight_decay": decay, "seed": seed}
    plans.append(lab.plan(name, build_network, task_batch, task_loss, **settings))
networks = lab.train_all(plans)
for name in UNTRAINED:
    networks[name] = build_network().to(lab.device)
for network in networks.values():
    network.requires_grad_(False)  # from here on, no weight of theirs changes

# %%
x, y = examples(4000, TEST)
worst = min(percent_right(networks[name](x), y) for name in PLAIN + DECAYED)

# %%
lab.finding(
    "das.learned",
    "Every trained network has learned the task: on new objects, the worst gets at "
    "least 95%.",
    worst,
    holds=worst >= 95,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# ## Reaching in
#
# To intervene on a network we must read a hidden vector in one run, and overwrite it in
# another. PyTorch lets us do both without editing the model. A **hook** is a function
# that it calls whenever a given module runs. We use the kind that is called just
# before, so a hook on `network[1]` sees layer 1 on its way in. It stays attached until
# the `with` block ends.

# %%
network = networks["plain 1"]


def announce(module: nn.Module, inputs: tuple[Tensor]) -> None:
    print("layer 1 has the shape", list(inputs[0].shape))


with network[1].register_forward_pre_hook(announce):
    network(x[:5])
logits = network(x[:3])  # the hook has gone, so this prints nothing

# %% [markdown]
# ### Exercise 2: record (10 minutes)
#
# Collect the inputs of several modules in a single run. They are listed in the order in
# which the model calls them. Leave no hook behind, even if the model raises an error: a
# forgotten hook silently joins in every later experiment.


# %% exercise
def record(model: nn.Module, modules: Sequence[nn.Module], x: Tensor) -> list[Tensor]:
    """What each of the modules is given, when the model runs on x."""
    # BEGIN SOLUTION
    seen = []

    def hook(module: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.append(inputs[0])

    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_pre_hook(hook))
        model(x)
    return seen
    # END SOLUTION


# %% check
@lab.check("record")
def check_record(record: Callable) -> None:
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2))
    x = torch.randn(3, 2)
    expected = [model[:1](x), model[:2](x)]
    mistakes = [([model[:2](x), model(x)], "Record what goes in, not what comes out.")]
    obtained = record(model, [model[1], model[2]], x)
    advice = "A hook's `inputs` is a tuple. Keep its first item."
    expect(obtained, expected, given={"x": x}, mistakes=mistakes, hint=advice)
    expect(record(model, [model[2]], x), expected[1:], given={"x": x})

    def is_hooked() -> bool:
        return any(part._forward_pre_hooks or part._forward_hooks for part in model)

    require(not is_hooked(), "A hook is still attached. Remove every one.")
    with suppress(RuntimeError):
        record(model, [model[1], model[2]], torch.randn(3, 5))  # the wrong width
    require(not is_hooked(), "When the model raises an error, a hook stays attached.")


# %% hints [markdown]
# ### I don't know how to get a value out of a hook
# Define the hook inside `record`, and have it append `inputs[0]` to a list.
# ### I can't write one `with` for a list of modules
# `register_forward_pre_hook` returns a handle. Call each handle's `.remove()` in a
# `finally`, or give each to the `enter_context` of an `ExitStack`.


# %% wrong
@lab.wrong("record")
def records_outputs(model: nn.Module, modules: list, x: Tensor) -> list:
    seen = []
    with ExitStack() as hooks:
        for module in modules:
            handle = module.register_forward_hook(lambda m, i, out: seen.append(out))
            hooks.enter_context(handle)
        model(x)
    return seen


@lab.wrong("record")
def removes_only_on_success(model: nn.Module, modules: list, x: Tensor) -> list:
    seen = []
    handles = [
        module.register_forward_pre_hook(lambda m, inputs: seen.append(inputs[0]))
        for module in modules
    ]
    model(x)
    for handle in handles:
        handle.remove()
    return seen


# %% right
@lab.right("record")
def uses_finally(model: nn.Module, modules: list, x: Tensor) -> list:
    seen = {}
    handles = [
        module.register_forward_hook(lambda m, inputs, out: seen.update({m: inputs[0]}))
        for module in modules
    ]
    try:
        model(x)
    finally:
        for handle in handles:
            handle.remove()
    return [seen[module] for module in modules]


# %% [markdown]
# ### Exercise 3: patch (5 minutes)
#
# If a hook returns a tuple, the module gets that tuple in place of its own inputs. Each
# module that we patch takes a single tensor, $h$. Again leave no hook behind. We will
# train through this function and those built on it, so keep gradients flowing.


# %% exercise
def patch(model: nn.Module, module: nn.Module, x: Tensor, change: Callable) -> Tensor:
    """The model's output on x, if `module` is given `change(h)` in place of h."""

    # BEGIN SOLUTION
    def hook(module: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
        return (change(inputs[0]),)

    with module.register_forward_pre_hook(hook):
        return model(x)
    # END SOLUTION


# %% check
@lab.check("patch")
def check_patch(patch: Callable) -> None:
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2))
    x = torch.randn(3, 2)
    extra = torch.randn(2, requires_grad=True)
    untouched = model(x)
    expected = model[1:](model[0](x) + extra)
    mistakes = [
        (untouched, "Nothing changed. The hook must return the new input."),
        (model[2](model[:2](x) + extra), "Change the module's input, not its output."),
    ]
    obtained = patch(model, model[1], x, lambda h: h + extra)
    expect(obtained, expected, given={"x": x, "added": extra}, mistakes=mistakes)
    expect_gradients(obtained, expected, added=extra)
    expect(model(x), untouched, hint="Your hook is still attached.")
    with suppress(RuntimeError):
        patch(model, model[1], torch.randn(3, 5), lambda h: h + extra)
    expect(model(x), untouched, hint="After an error, your hook stays attached.")


# %% hints [markdown]
# ### The output does not change
# The hook must `return (change(inputs[0]),)`, and the model must run inside the `with`.
# ### No gradient flows back
# Do not use `torch.no_grad()` here. We are going to train through this function.


# %% wrong
@lab.wrong("patch")
def patches_the_output(
    model: nn.Module, module: nn.Module, x: Tensor, change: Callable
) -> Tensor:
    with module.register_forward_hook(lambda m, inputs, out: change(out)):
        return model(x)


@lab.wrong("patch")
def leaves_the_hook(
    model: nn.Module, module: nn.Module, x: Tensor, change: Callable
) -> Tensor:
    module.register_forward_pre_hook(lambda m, inputs: (change(inputs[0]),))
    return model(x)


@lab.wrong("patch")
def turns_gradients_off(
    model: nn.Module, module: nn.Module, x: Tensor, change: Callable
) -> Tensor:
    with torch.no_grad():
        return working.patch(model, module, x, change)


# %% [markdown]
# ## Where would a variable be?
#
# Overwriting the whole of a layer would just give the source's answer. We want to
# overwrite only the part that holds `left`. That might be a set of neurons. But in lab
# 4a a role was a direction, which needed no neuron of its own. So let the part be any
# **subspace**: all the combinations of $k$ perpendicular unit vectors, which we keep as
# the columns of a matrix $Q$.
#
# For a row vector $h$, the $k$ numbers $hQ$ are its coordinates in the subspace, and
# $hQQ^\top$ is the part of $h$ that lies there. Take the base's part out, and put the
# source's in:
#
# $$h' = h - h\,QQ^\top + h_\text{source}\,QQ^\top$$
#
# Here it is with two neurons and $k = 1$.

# %%
figure, axes = plt.subplots(1, 2, figsize=(7, 3.2), sharey=True)
cases = {"Q is neuron 1": (0, (3, 3)), "Q is the diagonal": (1, (1.5, 3.5))}
for ax, (title, (slope, swapped)) in zip(axes, cases.items()):
    ax.axline((0, 0), slope=slope, color=viz.GREEN, linewidth=5)
    ax.plot(*zip((3, 2), swapped), ":", color=viz.GREY)
    ax.annotate("", swapped, (1, 3), arrowprops={"arrowstyle": "->"})
    for label, point in [("h", (1, 3)), ("source", (3, 2)), ("h′", swapped)]:
        ax.plot(*point, "o")
        offset = (8, -3) if label == "source" else (-4, 8)
        ax.annotate(label, point, xytext=offset, textcoords="offset points")
    ax.set(title=title, xlabel="neuron 1", xlim=(0, 4), ylim=(0, 4), aspect="equal")
axes[0].set_ylabel("neuron 2")
plt.show()

# %% [markdown]
# The base $h = (1, 3)$ slides parallel to the green subspace until it is level with the
# source $(3, 2)$. On the left, that copies one neuron. On the right, it copies the sum
# of the two neurons and keeps their difference.
#
# ### Exercise 4: swap a subspace (5 minutes)


# %% exercise
def swap(h: Tensor, h_source: Tensor, Q: Tensor) -> Tensor:
    """New vectors [b, d]: like `h_source` within the subspace Q [d, k], else like h."""
    # BEGIN SOLUTION
    difference = (h_source - h) @ Q  # [b, k]
    return h + difference @ Q.T
    # END SOLUTION


# %% check
@lab.check("swap")
def check_swap(swap: Callable) -> None:
    diagonal = 0.5**0.5
    for Q, expected in [
        ([[1.0], [0.0]], [[3.0, 3.0]]),
        ([[diagonal], [diagonal]], [[1.5, 3.5]]),
        ([[0.6, 0.8], [-0.8, 0.6]], [[3.0, 2.0]]),
    ]:
        h = torch.tensor([[1.0, 3.0]])
        h_source = torch.tensor([[3.0, 2.0]])
        Q = torch.tensor(Q)
        mistakes = [
            (h + h_source @ Q @ Q.T, "Take the base's own part out as well."),
            (h_source @ Q @ Q.T, "Keep the part of h that is outside the subspace."),
        ]
        given = {"h": h.clone(), "h_source": h_source, "Q": Q}
        obtained = swap(h, h_source, Q)
        expect(obtained, torch.tensor(expected), given=given, mistakes=mistakes)
        expect(h, given["h"], hint="You changed the caller's h. Do not use `+=`.")

    h, h_source = torch.randn(2, 3, 5)
    Q = torch.linalg.qr(torch.randn(5, 2)).Q
    expected = h - h @ Q @ Q.T + h_source @ Q @ Q.T
    expect(swap(h, h_source, Q), expected, given={"h": h, "h_source": h_source, "Q": Q})


# %% hints [markdown]
# ### My result has k columns
# `h @ Q` gives coordinates. Multiply by `Q.T` to turn them back into neurons.


# %% wrong
@lab.wrong("swap")
def only_adds(h: Tensor, h_source: Tensor, Q: Tensor) -> Tensor:
    return h + h_source @ Q @ Q.T


@lab.wrong("swap")
def treats_it_as_a_mask(h: Tensor, h_source: Tensor, Q: Tensor) -> Tensor:
    return h + (h_source - h) * Q.square().sum(dim=1)


@lab.wrong("swap")
def swaps_in_place(h: Tensor, h_source: Tensor, Q: Tensor) -> Tensor:
    return h.add_((h_source - h) @ Q @ Q.T)


# %% right
@lab.right("swap")
def projects_both(h: Tensor, h_source: Tensor, Q: Tensor) -> Tensor:
    inside = Q @ Q.T
    return h @ (torch.eye(len(Q), device=Q.device) - inside) + h_source @ inside


# %% [markdown]
# ### Exercise 5: intervene on a network (10 minutes)
#
# This is exercise 1 again, with a subspace for the variable. Build it from
# `working.record`, `working.patch` and `working.swap`.


# %% exercise
def intervene(
    model: nn.Module, module: nn.Module, base: Tensor, source: Tensor, Q: Tensor
) -> Tensor:
    """The logits for `base`, with the subspace Q of the module's input from `source`."""
    # BEGIN SOLUTION
    (h_source,) = working.record(model, [module], source)
    return working.patch(model, module, base, lambda h: working.swap(h, h_source, Q))
    # END SOLUTION


# %% check
@lab.check("intervene")
def check_intervene(intervene: Callable) -> None:
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    base, source = torch.randn(2, 4, 2)
    weight = torch.randn(3, 1, requires_grad=True)
    Q = F.normalize(weight, dim=0)
    h = model[0](base)
    h_source = model[0](source)
    change = (h_source - h) @ Q @ Q.T
    expected = model[1:](h + change)
    mistakes = [
        (model[1:](h_source - change), "The base and the source have changed places."),
        (model(source), "Swap only the subspace, not the whole vector."),
        (model(base), "Nothing changed. Record the run on the source."),
    ]
    obtained = intervene(model, model[1], base, source, Q)
    given = {"base": base, "source": source, "Q": Q}
    expect(obtained, expected, given=given, mistakes=mistakes)
    expect_gradients(obtained, expected, Q=weight)


# %% hints [markdown]
# ### I don't know what to pass as `change`
# A function of `h` alone, which calls `working.swap` with the source's vector. Record
# that first; `working.record` takes a list of modules, and returns a list.


# %% wrong
@lab.wrong("intervene")
def exchanges_the_inputs(
    model: nn.Module, module: nn.Module, base: Tensor, source: Tensor, Q: Tensor
) -> Tensor:
    return working.intervene(model, module, source, base, Q)


@lab.wrong("intervene")
def copies_everything(
    model: nn.Module, module: nn.Module, base: Tensor, source: Tensor, Q: Tensor
) -> Tensor:
    return model(source)


@lab.wrong("intervene")
def detaches_the_subspace(
    model: nn.Module, module: nn.Module, base: Tensor, source: Tensor, Q: Tensor
) -> Tensor:
    return working.intervene(model, module, base, source, Q.detach())


# %% [markdown]
# To **align** a variable with a subspace is to claim that intervening on one has the
# same effect as intervening on the other. The share of (base, source) pairs on which
# network and program then give the same answer is the **interchange accuracy**. If it
# is 100% for every variable, the program is a **causal abstraction** of the network: a
# true account of it, with the detail left out.

# %%
PROGRAM_OF = {"left": COMPARE, "both": COUNT}
Pairs = tuple[Tensor, Tensor, Tensor]


def draw_pairs(count: int, part: range, variable: str) -> Pairs:
    """Bases, sources, and what the program says when `variable` is interchanged."""
    base_numbers, base = draw_inputs(count, part)
    source_numbers, source = draw_inputs(count, part)
    program = PROGRAM_OF[variable]
    values = working.interchange(program, base_numbers, source_numbers, variable)
    return base, source, values["alike"].long()


count = lab.pick(smoke=50, laptop=4000, full=20_000)
test_pairs = {variable: draw_pairs(count, TEST, variable) for variable in PROGRAM_OF}
dev_pairs = draw_pairs(count // 2, DEV, "left")


def interchange_accuracy(name: str, layer: int, variable: str, Q: Tensor) -> float:
    network = networks[name]
    base, source, target = test_pairs[variable]
    logits = working.intervene(network, network[layer], base, source, Q)
    return percent_right(logits, target)


# %% [markdown]
# ## Two searches
#
# Which subspace of layer 1 holds `left`, if any does? The older method tries sets of
# neurons. Sixteen neurons have only 65,536 subsets, so we can afford to try every one
# on a few development pairs, and the best 500 again on many. A set is a mask of zeros
# and ones, for which the swap is a multiplication.

# %%
MASKS = torch.tensor(list(product([0.0, 1.0], repeat=16)), device=lab.device)
MASKS = MASKS[:: lab.pick(smoke=99, laptop=1, full=1)]


def score_masks(network: nn.Sequential, masks: Tensor, pairs: Pairs) -> Tensor:
    """For each mask [16], how many of the pairs get the program's answer."""
    base, source, target = pairs
    h = network[0](base)  # [b, 16]
    difference = network[0](source) - h
    later_layers = network[1:]
    scores = []
    for some in masks.split(1 + 1900 // len(base)):  # a few at a time, to save memory
        logits = later_layers(h + some[:, None] * difference)  # [masks, b, 2]
        scores.append((logits.argmax(dim=-1) == target).sum(dim=1))
    return torch.cat(scores)


def best_neurons(name: str) -> Tensor:
    """The best set of neurons for `left`, as columns of the identity matrix."""
    few_pairs = tuple(part[:128] for part in dev_pairs)
    rough = score_masks(networks[name], MASKS, few_pairs)
    finalists = MASKS[rough.topk(500).indices]
    best = finalists[score_masks(networks[name], finalists, dev_pairs).argmax()]
    return torch.eye(16, device=lab.device)[:, best.bool()]


# %% [markdown]
# Subspaces are too many to list, but `intervene` is differentiable in $Q$. So freeze
# the network, and train $Q$ to make it give the program's answers. This is
# **distributed alignment search**, or DAS. It is often described as learning a rotation
# of the layer, of which $Q$ is the first $k$ axes. The QR decomposition turns any
# matrix into perpendicular unit columns.
#
# We take $k = 8$, half of the layer. Swapping the other half is the same as swapping
# this half with base and source exchanged, so the score for `left` tests `right` too.


# %%
class Subspace(nn.Module):
    def __init__(self, d: int, k: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(d, k) / d**0.5)

    def forward(self) -> Tensor:
        return torch.linalg.qr(self.weight).Q  # [d, k]


def search(d: int, k: int, batches: Callable, loss: Callable, steps: int) -> Tensor:
    """The Q [d, k] that gradient descent finds."""
    steps = lab.pick(smoke=1, laptop=steps, full=5 * steps)
    settings = training.Settings(steps=steps, lr=0.1, seed=lab.seed)
    build = partial(Subspace, d, k)
    subspace = training.fit(build, batches, loss, settings, device=lab.device).model
    return subspace().detach()


# %%
def das_accuracy(job: tuple[str, int, str]) -> float:
    """Search a layer of a network for a variable, and test what is found."""
    name, layer, variable = job
    network = networks[name]

    def loss(subspace: Subspace, base: Tensor, source: Tensor, y: Tensor) -> Tensor:
        logits = working.intervene(network, network[layer], base, source, subspace())
        return F.cross_entropy(logits, y)

    Q = search(16, 8, lambda step: draw_pairs(256, TRAIN, variable), loss, steps=300)
    return interchange_accuracy(name, layer, variable, Q)


# %%
lab.claim(
    "das.beats_neurons",
    paper="Geiger, Wu, Potts, Icard and Goodman (2024)",
    claim="A learned rotation aligns a network with the equality program better than "
    "any set of neurons does.",
    measure="interchange accuracy in layer 1 of the plain networks, DAS less the best "
    "set of neurons, in points",
    differences="We interchange one variable at a time, and try every set of neurons. "
    "Our training settings are our own. We fixed the measure, on networks without "
    "weight decay, before we tried decay on development data. After seeing test scores "
    "we tried other learning rates on development pairs, and kept this one.",
)

# %% [markdown]
# A search that is trained to get an answer may get it where there is nothing to find,
# so DAS needs controls. We will also search the untrained networks, search for the
# rival program's variable `both`, and see what doing nothing scores.
#
# **Predict:** will DAS beat the best neurons? What will doing nothing score for `left`?

# %%
jobs = list(product(networks, [1], ["left"]))
jobs += product(PLAIN, [1], ["both"])
jobs += product(PLAIN[: len(PLAIN) // 2 + 1], [2, 3], PROGRAM_OF)  # to save time
das = dict(zip(jobs, lab.map("DAS", das_accuracy, jobs)))
neurons = dict(zip(networks, lab.map("sets of neurons", best_neurons, list(networks))))

# %%
nothing = torch.zeros(16, 0, device=lab.device)  # a subspace with no directions
rows = []
for name in networks:
    row = {"networks": name.split()[0]}
    row["doing nothing"] = interchange_accuracy(name, 1, "left", nothing)
    row["best neurons"] = interchange_accuracy(name, 1, "left", neurons[name])
    row["DAS"] = das[name, 1, "left"]
    rows.append(row)
scores = pd.DataFrame(rows, index=list(networks))

ax = viz.plot_intervals(scores, "networks", ["doing nothing", "best neurons", "DAS"])
ax.set(ylabel="interchange accuracy (%)", title="Aligning left with layer 1")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
plain = scores.loc[PLAIN]
gain = effects.paired(plain["DAS"], plain["best neurons"], over="networks")
on_trained = plain["DAS"].mean()
on_untrained = scores.loc[UNTRAINED, "DAS"].mean()

# %%
lab.replication("das.beats_neurons", gain, data="synthetic")
lab.finding(
    "das.trained",
    "In layer 1 of the plain networks, DAS aligns left with a mean interchange "
    "accuracy of 85% or more.",
    on_trained,
    holds=on_trained >= 85,
    data="synthetic",
    unit="%",
)
lab.finding(
    "das.untrained",
    "In untrained networks, it reaches 55% at most.",
    on_untrained,
    holds=on_untrained <= 55,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# Each pale dot is a network. Doing nothing is right half the time, because half of the
# sources have the base's own value of `left`. In an untrained network DAS does no
# better. The plain networks vary: now and then one solves the task without keeping the
# two pairs apart, and neither search does well.
#
# Whatever the verdict, compare our gap with the paper's. Given every subset to choose
# from, neurons usually do well, and with weight decay they leave DAS little to add.
# Here are the first layer's weights, in the plain network whose neurons did worst and
# in one with decay.

# %%
extremes = [plain["best neurons"].idxmin(), "decayed 1"]
figure, axes = plt.subplots(1, 2, figsize=(8, 3.2))
for ax, name in zip(axes, extremes):
    chosen = neurons[name].sum(dim=1).cpu()  # [16], 1 for a neuron of the best set
    weights = networks[name][0][0].weight.cpu()[chosen.argsort(descending=True)]
    limit = weights.abs().max()
    image = ax.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit)
    ax.axhline(chosen.sum() - 0.5, color="black")
    ax.set_xticks([1.5, 5.5, 9.5, 13.5], list("wxyz"))
    ax.set(title=name, xlabel="input", ylabel="neuron of layer 1", yticks=[])
    figure.colorbar(image, label="weight")
plt.show()

# %% [markdown]
# The neurons above the line are the set chosen for `left`. Look for rows that subtract
# $x$ from $w$, with the same pattern in opposite colours: such a neuron's input is
# the same for every pair that matches. A row that is coloured all the way across serves
# both pairs, and belongs on neither side of the line. Weight decay leaves few of those.
# So whether a variable has neurons of its own depends on how the network was trained.
#
# ## Which program?
#
# We also searched the later layers, in just over half of the plain networks.
# **Predict:** can DAS find the rival's variable, `both`, in any layer?

# %%
table = pd.Series(das).loc[PLAIN].reset_index()
table.columns = ["network", "layer", "variable", "accuracy"]
figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
for ax, variable, program in zip(axes, PROGRAM_OF, ["COMPARE", "COUNT"]):
    viz.plot_intervals(table[table.variable == variable], "layer", "accuracy", ax=ax)
    idle = interchange_accuracy("plain 1", 1, variable, nothing)
    ax.axhline(idle, color=viz.GREY, linestyle=":", label="doing nothing")
    ax.set(title=f"{program}'s variable {variable}", xticks=[1, 2, 3], ylabel="")
axes[0].set_ylabel("interchange accuracy of DAS (%)")
axes[1].legend(loc="lower right")
plt.show()

# %%
means = table.groupby(["layer", "variable"]).accuracy.mean()
left_lead = means[1, "left"] - means[1, "both"]
both_lead = means[3, "both"] - means[3, "left"]

# %%
lab.finding(
    "das.wrong_program",
    "In layer 1, COMPARE's variable fits better than COUNT's, by 5 points or more.",
    left_lead,
    holds=left_lead >= 5,
    data="synthetic",
    unit="points",
)
lab.finding(
    "das.later_layer",
    "In layer 3, COUNT's variable scores higher than COMPARE's, by 15 points or more.",
    both_lead,
    holds=both_lead >= 15,
    data="synthetic",
    unit="points",
)

# %% [markdown]
# In layer 1, `COUNT` is the wrong program. Notice that it still scores well above 50%,
# and above its dotted line: shown alone, it might have passed for a discovery. One
# layer on, in most networks, `left` can no longer be swapped by itself, and by layer 3
# `both` is the better fit. So our puzzle offered a false choice. The networks seem to
# compare each pair first, and then to combine the results in something like `COUNT`'s
# way. One program that fits does not rule out another, at another place.
#
# ## Number in a language model
#
# A noun's **number** is singular or plural, and a verb must agree with its subject:
# *the keys near the door are*, but *the key near the doors is*. The subject here is
# *key* or *keys*. The causal model is short. One variable holds the subject's number,
# and the verb is computed from it.
#
# In lab 2d you read that variable out of an LSTM with a **probe**, a linear classifier
# of its states. A probe shows that information is present. Now we can ask whether a
# model uses it. Ours is Pythia 70M, a Transformer trained to predict the next word of
# ordinary text. It has a vector for each word at each layer, and we call a layer and a
# position together a **site**.

# %%
viz.draw_dag(
    {
        ("words", "layer 0"): "embed",
        ("layer 0", "layer 1"): "block: attend to\nearlier words,\nthen an MLP",
        ("layer 1", "layer 6"): "five more\nblocks",
        ("layer 6", "logits"): "at the last word:\nnormalise, linear",
    }
)

# %%
ANSWERS = ["is", "are", "dog", "give"]  # the last two are for a control


class Pythia(nn.Module):
    """Tokens [b, n], to the logits [b, 4] of ANSWERS as the next word."""

    def __init__(self, loaded: models.Pretrained) -> None:
        super().__init__()
        self.encode = loaded.tokenizer.encode
        self.decode = loaded.tokenizer.decode
        self.body = loaded.model.gpt_neox
        self.readers = [*self.body.layers, self.body.final_layer_norm]  # of each layer
        answers = self.encode(" " + " ".join(ANSWERS))
        self.out = loaded.model.get_output_embeddings().weight[answers]  # [4, d]

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.body(tokens, use_cache=False).last_hidden_state  # [b, n, d]
        return states[:, -1] @ self.out.T


# %% [markdown]
# Every sentence has five words, each a single token, and stops just before the verb. It
# comes in four versions, with each noun singular or plural, so that the second noun
# says nothing about the subject's number. Training, development and test sentences have
# no noun in common.

# %%
NOUN_LIST = """author pilot farmer teacher doctor student guard singer officer manager
driver lawyer artist soldier nurse player writer worker friend leader judge king girl
boy dog cat horse bird actor owner parent customer engineer scientist neighbor visitor
patient editor priest agent brother sister daughter mother father key book door window
house car road picture letter table tree garden building village bridge river store
hotel school computer machine painting ship wall tower camera bottle"""
NOUNS = NOUN_LIST.split()
random.Random(0).shuffle(NOUNS)
PREPOSITIONS = ["near", "behind", "beside", "with"]
lab.held_out(NOUNS[52:], train=NOUNS[:52])


def write(nouns: list[str], repeats: int) -> list[str]:
    """Fours of sentences: singular subject twice, then plural subject twice."""
    rng = random.Random(0)
    texts = []
    for subject in nouns * repeats:
        other = rng.choice([noun for noun in nouns if noun != subject])
        preposition = rng.choice(PREPOSITIONS)
        for first, second in product(["", "s"], repeat=2):
            texts.append(f"The {subject}{first} {preposition} the {other}{second}")
    return texts


# %% [markdown]
# Without a network connection, a tiny Transformer of the same plan stands in. We train
# it here to choose the verb, on all the nouns. Every cell will run, but our remarks on
# the figures are about Pythia, and may not apply to it.

# %%
WORDS = ["The", "the", *PREPOSITIONS, *NOUNS, *[noun + "s" for noun in NOUNS]]


class StandIn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(WORDS), 32)
        self.place = nn.Embedding(10, 32)
        options = {"dropout": 0.0, "batch_first": True, "norm_first": True}
        blocks = [nn.TransformerEncoderLayer(32, 4, 64, **options) for _ in range(3)]
        self.readers = nn.ModuleList([*blocks, nn.LayerNorm(32)])
        self.out = nn.Linear(32, len(ANSWERS))

    def encode(self, text: str) -> list[int]:
        if not set(text.split()) <= set(WORDS):
            raise ValueError("The stand-in knows only the words of our sentences.")
        return [WORDS.index(word) for word in text.split()]

    def decode(self, token: int) -> str:
        return WORDS[token]

    def forward(self, tokens: Tensor) -> Tensor:
        n = tokens.shape[1]
        later = torch.ones(n, n, dtype=torch.bool, device=tokens.device).triu(1)
        h = self.embed(tokens) + self.place.weight[:n]  # [b, n, 32]
        for block in self.readers[:-1]:
            h = block(h, src_mask=later)
        return self.out(self.readers[-1](h)[:, -1])


# %%
def train_stand_in() -> StandIn:
    examples = []
    for text in write(NOUNS, repeats=10):
        words = text.split()
        plural = int(words[1].endswith("s"))
        examples.append(([WORDS.index(word) for word in words], plural))
    batches = lab.batches(examples, 64)
    steps = lab.pick(smoke=2, laptop=300, full=1000)
    model = lab.train("stand-in", StandIn, batches, task_loss, steps=steps, lr=0.005)
    return model.requires_grad_(False)


address = "EleutherAI/pythia-70m"
otherwise = "a tiny Transformer trained here stands in"
loaded = models.load_pretrained(
    address, "causal", lab.data, device=lab.device, otherwise=otherwise
)
lm = Pythia(loaded) if loaded else train_stand_in()
origin = "real" if loaded else "builtin"
LAYERS = range(len(lm.readers))

# %% [markdown]
# A sentence's source is its twin, which differs only in the subject's number. So the
# causal model always says that the verb should change. We record each sentence once,
# with your `record`.


# %%
class Sentences(NamedTuple):
    texts: list[str]
    tokens: Tensor  # [b, 5]
    plural: Tensor  # [b], 1 if the subject is plural
    other_plural: Tensor  # [b], likewise for the second noun
    logits: Tensor  # [b, 4]
    states: Tensor  # [layers, b, 5, d]
    twin: Tensor  # [b], the row of each sentence's source


def read(texts: list[str]) -> Sentences:
    tokens = torch.tensor([lm.encode(text) for text in texts], device=lab.device)
    rows = torch.arange(len(texts), device=lab.device)
    plural = rows // 2 % 2  # in the order that `write` gives
    twin = torch.where(plural == 1, rows - 2, rows + 2)
    states = torch.stack(working.record(lm, lm.readers, tokens))
    return Sentences(texts, tokens, plural, rows % 2, lm(tokens), states, twin)


# %%
limit = lab.pick(smoke=4, laptop=None, full=None)
repeats = lab.pick(smoke=1, laptop=1, full=5)
train = read(write(NOUNS[:36], 2 * repeats)[:limit])
dev = read(write(NOUNS[36:52], repeats)[:limit])
test = read(write(NOUNS[52:], 2 * repeats)[:limit])
agrees = percent_right(test.logits[:, :2], test.plural)

rows = []
for i in range(4):
    verb = ANSWERS[dev.logits[i, :2].argmax()]
    rows.append([dev.texts[i], verb, dev.texts[dev.twin[i]]])
viz.draw_rows(rows, header=["base", "the model prefers", "its source"])

# %%
lab.finding(
    "causal.agrees",
    "Left alone, the model prefers the right verb in at least 90% of test sentences.",
    agrees,
    holds=agrees >= 90,
    data=origin,
    unit="%",
)

# %% [markdown]
# ### Exercise 6: intervene at one word (10 minutes)
#
# A module's input is now `[b, n, d]`. Swap the subspace at one position, and leave the
# other words' vectors alone. `h_source` has been recorded already. Do not write into
# the tensor that your hook is given, since the model may still need it.


# %% exercise
def intervene_at(
    model: nn.Module,
    module: nn.Module,
    position: int,
    base: Tensor,
    h_source: Tensor,
    Q: Tensor,
) -> Tensor:
    """The logits for `base`, with Q at one position taken from h_source [b, n, d]."""

    # BEGIN SOLUTION
    def change(h: Tensor) -> Tensor:
        changed = h.clone()
        changed[:, position] = working.swap(h[:, position], h_source[:, position], Q)
        return changed

    return working.patch(model, module, base, change)
    # END SOLUTION


# %% check
@lab.check("intervene_at")
def check_intervene_at(intervene_at: Callable) -> None:
    model = nn.Sequential(nn.Identity(), nn.Identity())  # its output is the changed h
    base, h_source = torch.randn(2, 2, 3, 2)
    weight = torch.randn(2, 1, requires_grad=True)
    Q = F.normalize(weight, dim=0)
    everywhere = base + (h_source - base) @ Q @ Q.T
    for position in [1, 2, 0]:
        here = (torch.arange(3) == position)[:, None]
        expected = torch.where(here, everywhere, base)
        mistakes = [
            (everywhere, "Change one position only."),
            (torch.where(here, h_source, base), "Swap only the subspace Q."),
        ]
        argument = base.clone()
        obtained = intervene_at(model, model[1], position, argument, h_source, Q)
        given = {"position": position, "h": base, "h_source": h_source, "Q": Q}
        expect(obtained, expected, given=given, mistakes=mistakes)
        expect(argument, base, hint="You wrote into h. Write into `h.clone()`.")
        expect_gradients(obtained, expected, Q=weight)


# %% hints [markdown]
# ### I don't know how to change one position
# Inside your `change`, clone `h`, and assign to the clone's `[:, position]` the swap of
# `h[:, position]` and `h_source[:, position]`.


# %% wrong
@lab.wrong("intervene_at")
def swaps_every_word(
    model: nn.Module,
    module: nn.Module,
    position: int,
    base: Tensor,
    h_source: Tensor,
    Q: Tensor,
) -> Tensor:
    return working.patch(model, module, base, lambda h: working.swap(h, h_source, Q))


@lab.wrong("intervene_at")
def always_takes_the_subject(
    model: nn.Module,
    module: nn.Module,
    position: int,
    base: Tensor,
    h_source: Tensor,
    Q: Tensor,
) -> Tensor:
    return working.intervene_at(model, module, 1, base, h_source, Q)


@lab.wrong("intervene_at")
def writes_into_h(
    model: nn.Module,
    module: nn.Module,
    position: int,
    base: Tensor,
    h_source: Tensor,
    Q: Tensor,
) -> Tensor:
    def change(h: Tensor) -> Tensor:
        h[:, position] = working.swap(h[:, position], h_source[:, position], Q)
        return h

    return working.patch(model, module, base, change)


# %% right
@lab.right("intervene_at")
def uses_a_mask(
    model: nn.Module,
    module: nn.Module,
    position: int,
    base: Tensor,
    h_source: Tensor,
    Q: Tensor,
) -> Tensor:
    def change(h: Tensor) -> Tensor:
        here = torch.arange(h.shape[1], device=h.device)[:, None] == position
        return torch.where(here, h + (h_source - h) @ Q @ Q.T, h)

    return working.patch(model, module, base, change)


# %% [markdown]
# At every site we now do two things. We fit lab 2d's probe, a ridge regression, to the
# training sentences, and see how well it reads the subject's number. And we swap the
# whole vector, with the identity matrix for $Q$, and see how often the verb changes.

# %%
Site = tuple[int, int]  # a layer and a position
D = train.states.shape[-1]
WHOLE = torch.eye(D, device=lab.device)


def fit_probe(site: Site, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The mean training state [d], and the weights [d] that read labels of 0 and 1."""
    layer, position = site
    states = train.states[layer, :, position]  # [b, d]
    mean = states.mean(dim=0)
    X = states - mean
    gram = X.T @ X
    alpha = 10 * gram.diagonal().mean() + 1e-6  # since layers differ greatly in scale
    return mean, torch.linalg.solve(gram + alpha * WHOLE, X.T @ (2.0 * labels - 1))


def probe(site: Site, labels: Tensor, sentences: Sentences) -> Tensor:
    """What a probe for these training labels reads [b]. Above 0 means plural."""
    layer, position = site
    mean, w = fit_probe(site, labels)
    return (sentences.states[layer, :, position] - mean) @ w


# %%
def probe_accuracy(site: Site, sentences: Sentences) -> float:
    says_plural = probe(site, train.plural, sentences) > 0
    return 100 * (says_plural == sentences.plural).float().mean().item()


def swapped(site: Site, Q: Tensor, sentences: Sentences, rows: Any = ...) -> Tensor:
    """The logits [b, 4] for these rows, or all, with Q at the site from their twins."""
    layer, position = site
    base = sentences.tokens[rows]
    h_source = sentences.states[layer, sentences.twin[rows]]
    return working.intervene_at(lm, lm.readers[layer], position, base, h_source, Q)


def swap_accuracy(site: Site, Q: Tensor, sentences: Sentences) -> float:
    """The interchange accuracy: how often the model then prefers the source's verb."""
    return percent_right(swapped(site, Q, sentences)[:, :2], 1 - sentences.plural)


# %%
def draw_sites(grid: Tensor, words: Sequence[str], title: str, ax: plt.Axes) -> None:
    """Percentages [layers, positions], with the first layer at the bottom."""
    ax.imshow(grid, vmin=0, vmax=100, origin="lower", aspect="auto")
    for layer, position in product(*map(range, grid.shape)):
        value = grid[layer, position].item()
        colour = "white" if value > 60 else "black"
        ax.text(position, layer, f"{value:.0f}", ha="center", va="center", c=colour)
    ax.set_xticks(range(len(words)), words, parse_math=False)
    ax.set(title=title, xlabel="position", ylabel="layer", yticks=LAYERS)
    ax.grid(False)


# %% [markdown]
# **Predict** both results, as maps over the layers and the five words. The verb is
# chosen at the last word. At what layer will the subject's number arrive there?

# %%
readable = torch.zeros(len(LAYERS), 5)
effective = torch.zeros(len(LAYERS), 5)
for site in product(LAYERS, range(5)):
    readable[site] = probe_accuracy(site, dev)
    effective[site] = swap_accuracy(site, WHOLE, dev)

SLOTS = ["The", "key(s)", "near", "the", "door(s)"]
figure, axes = plt.subplots(1, 2, figsize=(8, 3.4))
draw_sites(readable, SLOTS, "A probe reads the number (%)", axes[0])
draw_sites(effective, SLOTS, "A swap changes the verb (%)", axes[1])
plt.show()

# %% [markdown]
# Chance is 50 on the left, and doing nothing scores about 0 on the right. The probe
# finds the subject's number almost everywhere from the subject on. The swaps show a
# much narrower route: number acts from the subject through most of the layers, a little
# from the preposition (*near*), and from the last word only near the top. (In the top
# layer no other position could matter, since no attention follows it.)
#
# Among so many sites, a gap could be luck. So we choose one on these development
# sentences, the layer of the last word where the two maps differ most, and test it on
# new nouns. There we also swap two single directions: the probe's weights, and one
# found by DAS.


# %%
def probe_direction(site: Site) -> Tensor:
    _, w = fit_probe(site, train.plural)
    return F.normalize(w, dim=0)[:, None]  # [d, 1]


def das_direction(job: tuple[Site, list[int]]) -> Tensor:
    """A direction [d, 1] that makes the source's number choose between two ANSWERS."""
    site, answers = job

    def batch(step: int) -> tuple[Tensor]:
        return (torch.randint(len(train.texts), (8,), device=lab.device),)

    def loss(subspace: Subspace, rows: Tensor) -> Tensor:
        logits = swapped(site, subspace(), train, rows)[:, answers]
        return F.cross_entropy(logits, 1 - train.plural[rows])

    return search(D, 1, batch, loss, steps=30)


# %%
VERBS = [0, 1]  # places in ANSWERS
gaps = readable[:, 4] - effective[:, 4]
quiet_site = (gaps.argmax().item(), 4)

reads = probe_accuracy(quiet_site, test)
subspaces = {
    "the probe's\ndirection": probe_direction(quiet_site),
    "DAS's\ndirection": das_direction((quiet_site, VERBS)),
    "the whole\nvector": WHOLE,
}
changes = {name: swap_accuracy(quiet_site, Q, test) for name, Q in subspaces.items()}
strongest = max(changes.values())

bars = {
    "number is read": {"by the probe": reads},
    "the source's verb wins, after swapping": {"nothing": 100 - agrees} | changes,
}
ax = viz.grouped_bars(bars, "test sentences (%)")
ax.set_xlabel(f"at the last word, in layer {quiet_site[0]}")
plt.show()

# %%
lab.finding(
    "causal.probe",
    "At the chosen site, a probe reads the subject's number in at least 90% of "
    "sentences with new nouns.",
    reads,
    holds=reads >= 90,
    data=origin,
    unit="%",
)
lab.finding(
    "causal.intervention",
    "There, the strongest of three interventions gives the source's verb in at most "
    "20% of them.",
    strongest,
    holds=strongest <= 20,
    data=origin,
    unit="%",
)

# %% [markdown]
# The number is there, and the verb hardly depends on it. From the probe alone we would
# have said that the model had carried it here, ready for use. But later blocks can
# still attend to the subject, and what they fetch outweighs this copy. It may serve
# some other prediction; we have tested only the verb.
#
# ### Roles and fillers again
#
# Lab 4b edited a vector by $h - v_{\text{old},\,r} + v_{\text{new},\,r}$, taking one
# **filler** out of the **role** $r$ and putting another in. Your `swap` is the same
# edit: the subspace is the role, and the coordinates in it are the filler. The last
# word has two grammatical numbers to keep apart, the subject's and its own. Does each
# have a role?

# %%
across = probe(quiet_site, train.plural, test).cpu()
up = probe(quiet_site, train.other_plural, test).cpu()
figure, ax = plt.subplots(figsize=(6.4, 3.6))
versions = ["key … door", "key … doors", "keys … door", "keys … doors"]
for i, (version, marker) in enumerate(zip(versions, "os^D")):
    ax.plot(across[i::4], up[i::4], marker, alpha=0.7, label=version)
ax.set(xlabel="probe for the subject's number", ylabel="probe for the second noun's")
ax.legend(title="sentences like", loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Each point is a test sentence at our chosen site. If the vector only counted plurals,
# as a bag of words does, *key … doors* and *keys … door* would coincide. Instead they
# lie at opposite corners, as they would in a sum of two bindings. Yet we have just seen
# how little the horizontal axis matters to the verb. That is why lab 4b did not stop at
# a good fit, and went on to ask the decoder.
#
# ## Which direction does the model use?
#
# Where a swap does work, is the probe's direction the one that matters? Counting
# changed verbs is too coarse for this, so we measure how far the odds move. If $t$ is
# the source's verb, $u$ the base's, and $p'$ the probability after the swap, the **log
# odds ratio** is
#
# $$\log \frac{p'(t)}{p'(u)} - \log \frac{p(t)}{p(u)}$$
#
# ### Exercise 7: how far did it move? (5 minutes)
#
# `before` and `after` have a column for each verb. In each row, `target` says which
# column is $t$, and the other is $u$.


# %% exercise
def log_odds_ratio(before: Tensor, after: Tensor, target: Tensor) -> Tensor:
    """From two words' logits [b, 2], and t [b] as 0 or 1, each row's ratio [b]."""
    # BEGIN SOLUTION
    moved = after - before  # the softmax's denominators cancel
    towards_second = moved[:, 1] - moved[:, 0]
    return torch.where(target == 1, towards_second, -towards_second)
    # END SOLUTION


# %% check
@lab.check("log_odds_ratio")
def check_log_odds_ratio(log_odds_ratio: Callable) -> None:
    before = torch.tensor([[2.0, 0.0], [1.0, 4.0], [5.0, 6.0]])
    after = torch.tensor([[0.0, 1.0], [3.0, 2.0], [9.0, 8.0]])
    target = torch.tensor([1, 0, 1])
    expected = torch.tensor([3.0, 4.0, -2.0])
    mistakes = [
        (-expected, "A move towards the target is positive."),
        (expected.abs(), "A move away from the target is negative."),
        (torch.tensor([3.0, -4.0, -2.0]), "Each row has a target of its own."),
        (torch.tensor([1.0, 1.0, -1.0]), "Subtract the log odds before the swap."),
    ]
    given = {"before": before, "after": after, "target": target}
    obtained = log_odds_ratio(before, after, target)
    expect(obtained, expected, given=given, mistakes=mistakes, tolerance=1e-4)


# %% hints [markdown]
# ### I have only two logits, and no probabilities
# The log of a ratio of two softmax probabilities is the difference of their logits.


# %% wrong
@lab.wrong("log_odds_ratio")
def ignores_the_target(before: Tensor, after: Tensor, target: Tensor) -> Tensor:
    return working.log_odds_ratio(before, after, torch.ones_like(target))


@lab.wrong("log_odds_ratio")
def forgets_the_start(before: Tensor, after: Tensor, target: Tensor) -> Tensor:
    return working.log_odds_ratio(torch.zeros_like(before), after, target)


@lab.wrong("log_odds_ratio")
def follows_one_word(before: Tensor, after: Tensor, target: Tensor) -> Tensor:
    moved = after.log_softmax(dim=1) - before.log_softmax(dim=1)
    return moved.gather(1, target[:, None])[:, 0]


# %% right
@lab.right("log_odds_ratio")
def uses_probabilities(before: Tensor, after: Tensor, target: Tensor) -> Tensor:
    rows = torch.arange(len(target), device=target.device)
    p = before.softmax(dim=1)[rows, target]
    q = after.softmax(dim=1)[rows, target]
    return q.logit() - p.logit()


# %%
lab.claim(
    "causal.das_beats_probe",
    paper="Arora, Jurafsky and Potts (2024)",
    claim="A direction found by DAS has more effect on a language model's prediction "
    "than a probe's direction.",
    measure="the log odds ratio, averaged over layers, for DAS less the probe",
    differences="One construction and one model, where they have 29 tasks and many "
    "sizes of Pythia. Our probe is a ridge regression, whose penalty was chosen on "
    "development sentences for its effect. In each layer both methods get the position "
    "at which the whole vector did most. The interval is over subjects, for one search.",
)

# %% [markdown]
# That paper also has a control. It asks DAS for a direction that makes the model say
# *dog* after a singular source and *give* after a plural one. No such rule exists in
# English, so a method that only reveals what the model does should achieve no more than
# changing the subject in the text would.
#
# **Predict** the verdict, and whether DAS will keep its lead on the control.

# %%
TASKS = {"is or are": VERBS, "dog or give": [2, 3]}
sites = [(layer, effective[layer].argmax().item()) for layer in LAYERS[1:]]
jobs = list(product(sites, TASKS.values()))
directions = lab.map("DAS in the language model", das_direction, jobs)
found = dict(zip(product(sites, TASKS), directions))

# %%
subjects = [text.split()[1].removesuffix("s") for text in test.texts]
parts = []
for site in sites:
    by_probe = swapped(site, probe_direction(site), test)
    for task, answers in TASKS.items():
        by_das = swapped(site, found[site, task], test)
        part = pd.DataFrame({"layer": site[0], "task": task, "subject": subjects})
        before = test.logits[:, answers]
        for method, after in [("DAS", by_das), ("probe", by_probe)]:
            ratios = working.log_odds_ratio(before, after[:, answers], 1 - test.plural)
            part[method] = ratios.tolist()
        parts.append(part)
moves = pd.concat(parts)

# %%
figure, axes = plt.subplots(1, 2, figsize=(8, 3.3), sharey=True)
labels = [f"{layer}\n{SLOTS[position]}" for layer, position in sites]
for ax, (task, answers) in zip(axes, TASKS.items()):
    by_layer = moves[moves.task == task].groupby("layer")[["DAS", "probe"]].mean()
    ax.plot(by_layer["DAS"], "o-", label="DAS's direction")
    ax.plot(by_layer["probe"], "s--", label="the probe's direction")
    before = test.logits[:, answers]
    real = working.log_odds_ratio(before, before[test.twin], 1 - test.plural).mean()
    ax.axhline(real.item(), color=viz.GREY, linestyle=":", label="changing the word")
    ax.set_xticks(by_layer.index, labels, fontsize=9)
    ax.set(title=task, xlabel="layer and position")
axes[0].set_ylabel("log odds ratio")
axes[0].legend(loc="lower left")
plt.show()

# %%
by_subject = moves.groupby(["task", "subject"])[["DAS", "probe"]].mean()
verbs = by_subject.loc["is or are"]
das_lead = effects.paired(verbs["DAS"], verbs["probe"], over="test subjects")
control = by_subject.loc["dog or give"].mean()
control_lead = control["DAS"] - control["probe"]

# %%
lab.replication("causal.das_beats_probe", das_lead, data=origin)
lab.finding(
    "causal.control",
    "On the control, DAS's log odds ratio exceeds the probe's by 0.5 or more.",
    control_lead,
    holds=control_lead >= 0.5,
    data=origin,
    unit="nats",
)

# %% [markdown]
# The dotted lines show what happens when we really change the subject's number in the
# text. Even on the right that has some effect, since *give* happens to be a plural verb
# (*they give*, but *she gives*). The probe's direction does about that much at most.
# But DAS leads here too, and in the top layer it enforces our invented rule about as
# strongly as the real one. Among hundreds of dimensions it can find a direction that
# partly reads number, and partly pushes on whichever words we name.
#
# So a lead on the left need not mean that DAS has found a truer direction. Where it
# rises above the dotted line, it is doing more than the subject's number itself does. A
# probe can find what the model does not use, and DAS can build what the model did not
# have. Neither is evidence without its control.
#
# ## Where it goes wrong
#
# Here are the test sentences on which the model does worst. The margin is the right
# verb's logit less the wrong one's, so a negative margin is an error.

# %%
prefers_are = test.logits[:, 1] - test.logits[:, 0]
margins = torch.where(test.plural == 1, prefers_are, -prefers_are)
rows = []
for i in margins.argsort()[:6].tolist():
    reading = "plural" if across[i] > 0 else "singular"
    rows.append([test.texts[i], f"{margins[i]:+.2f}", reading])
viz.draw_rows(rows, header=["sentence", "margin", "the probe reads the subject as"])

# %% [markdown]
# Look at the second nouns. One that differs from the subject in number is what lab 2d
# called an **attractor**. Our causal model has no arrow from that noun to the verb, so
# any pull that it has is something that our account leaves out.
#
# Try harder sentences. Type a base and a source of the same length, with `|` between
# them. The map shows the probability of *are*, out of *is* and *are*, after swapping
# each site's whole vector. If the first words are the same, swapping there changes
# nothing, so the first column shows the base left alone. Can you make the second noun
# decide the verb?


# %%
def parse(text: str) -> Tensor:
    """The tokens of the base and the source: [2, n]."""
    sides = [side.strip() for side in text.split("|")]
    if len(sides) != 2 or not all(sides) or len(text) > 200:
        raise ValueError("Type two short beginnings, such as: The key | The keys")
    base, source = map(lm.encode, sides)
    if len(base) != len(source) or len(base) > 10:
        problem = f"These have {len(base)} and {len(source)} tokens."
        raise ValueError(f"{problem} They need the same number, and 10 at most.")
    return torch.tensor([base, source], device=lab.device)


# %%
def trace(text: str) -> plt.Axes:
    base, source = parse(text).split(1)  # each [1, n]
    states = working.record(lm, lm.readers, source)
    grid = torch.zeros(len(LAYERS), base.shape[1])
    for layer, position in product(*map(range, grid.shape)):
        module = lm.readers[layer]
        logits = working.intervene_at(lm, module, position, base, states[layer], WHOLE)
        grid[layer, position] = 100 * logits[0, :2].softmax(dim=0)[1].item()
    words = [lm.decode(token).strip() for token in base[0].tolist()]
    _, ax = plt.subplots(figsize=(7, 3))
    draw_sites(grid, words, "Probability of “are” after the swap (%)", ax)
    return ax


viz.Prompt(trace, "The key near the doors | The keys near the doors")

# %% [markdown]
# ## What we found

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. Layer 1 passes the test for `left`, a variable that is only true or false. But the
#    same subspace might hold all of $w - x$, or $w$ and $x$ themselves. Would the
#    network then be manipulating a symbol for *same*? Design an interchange that would
#    tell these apart.
# 2. DAS may only rotate a layer. Suppose that we let it learn any invertible function
#    of the layer, and swap half of the result. What would it score on the untrained
#    networks? How simple must an alignment be, before it counts as an explanation?
#
# ## Reading
#
# - Geiger, Wu, Potts, Icard and Goodman (2024), ["Finding alignments between
#   interpretable causal variables and distributed neural
#   representations"](https://arxiv.org/abs/2303.02536), which introduces DAS. It builds
#   on Geiger and others (2021), ["Causal abstractions of neural
#   networks"](https://arxiv.org/abs/2106.02997).
# - Arora, Jurafsky and Potts (2024), ["CausalGym: benchmarking causal interpretability
#   methods on linguistic tasks"](https://aclanthology.org/2024.acl-long.785/).
# - Makelov, Lange and Nanda (2023), ["Is this the subspace you are looking for? An
#   interpretability illusion for subspace activation
#   patching"](https://arxiv.org/abs/2311.17030), on how a swap can work through a path
#   that the model never uses.
