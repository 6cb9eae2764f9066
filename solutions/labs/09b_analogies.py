# %% [markdown]
# # 9b. Analogies: a loss that says how tasks are related
#
# An agent has learned to *visit the cat*, to *visit the key* and to *pick up the cat*.
# Nobody has ever asked it to *pick up the key*. You would manage, because the four
# instructions make an **analogy**: *visit cat* is to *visit key* as *pick up cat* is to
# *pick up key*. Can we hand a network that knowledge, without showing it the missing
# task?
#
# Oh, Singh, Lee and Kohli (2017) did so with three extra terms in the loss. You will
# write a teacher for a small world, a strict examiner, the analogies and those three
# terms. Then you will test them against a well-tuned rival, and lie to the agent to
# find out how much it was being told.
#
# Allow an hour and a half. The lab serves the course's third question: *when a network
# does not generalize by itself, does structure in the loss help?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

import matplotlib.pyplot as plt
import pandas as pd
import torch
from matplotlib.colors import ListedColormap
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, training, viz
from nslab.data import GridWorld
from nslab.lab import effects, expect, expect_gradients, require

# %%
THINGS = data.GRID_TOOLS + data.GRID_ANIMALS
KIND = {thing: "tool" if thing in data.GRID_TOOLS else "animal" for thing in THINGS}
PAINT = {thing: viz.SKY if KIND[thing] == "tool" else viz.ORANGE for thing in THINGS}

squares = {"cat": (2, 2), "key": (4, 0), "owl": (0, 4), "cup": (3, 4)}
room = GridWorld(agent=(0, 1), things=squares)
frames = [(viz.draw_grid_world(room, PAINT), "the start")]
for action in ["east", "east", "north", "transform", "north", "pick up"]:
    room = room.after(action)
    frames.append((viz.draw_grid_world(room, PAINT), f"after: {action}"))
viz.Stepper(frames, still=3)

# %% [markdown]
# ## The world and its tasks
#
# Step through the pictures. The ring is the agent, in a room with four of the world's
# sixteen things. It can move in four directions, and it can do two **deeds** to the
# thing that it stands on: *pick up* and *transform*. A deed goes on the record under
# the picture, and a fresh copy of the thing appears somewhere else. On an empty square,
# a deed does nothing.
#
# A **task** has three **slots**: a verb, a thing and a count, `times`. To *visit* is to
# stand on the thing, having done no deed. *Pick up* and *transform* ask for that deed,
# so many times, and for no other. The fourth verb, *interact*, depends on its object,
# as *take* does in *take a pill* and *take a bus*. It means picking up a tool (blue)
# and transforming an animal (orange). The agent sees no colours.

# %%
VERBS = ("visit", "pick up", "transform", "interact")
ACTIONS = (*data.GRID_ACTIONS, "stop")
STOP = ACTIONS.index("stop")


class Task(NamedTuple):
    verb: str
    thing: str
    times: int = 1

    def __repr__(self) -> str:
        if self.times == 1:
            return f"{self.verb} {self.thing}"
        return f"{self.verb} {self.thing} × {self.times}"


# %%
def deed(task: Task) -> str | None:
    """What has to be done to the task's thing, if anything."""
    if task.verb == "interact":
        return "pick up" if KIND[task.thing] == "tool" else "transform"
    return None if task.verb == "visit" else task.verb


def done(task: Task, world: GridWorld) -> bool:
    if task.verb == "visit":
        return world.agent == world.things[task.thing] and not world.deeds
    wanted = (deed(task), task.thing)
    return list(world.deeds) == [wanted] * task.times


# %% [markdown]
# Oh and colleagues call a network that carries out all such tasks a **parameterised
# skill**. Ours will learn by copying a teacher.
#
# ### Exercise 1: the teacher (10 minutes)
#
# Return the next of the `ACTIONS` on any shortest way to finish the task, or `"stop"`
# if it is `done`. `world.agent` and `world.things[name]` are squares $(x, y)$. *East*
# adds one to $x$, and *north* to $y$. Nothing blocks the way.


# %% exercise
def teacher(task: Task, world: GridWorld) -> str:
    """The best next action."""
    # BEGIN SOLUTION
    if done(task, world):
        return "stop"
    x, y = world.agent
    to_x, to_y = world.things[task.thing]
    if x != to_x:
        return "east" if to_x > x else "west"
    if y != to_y:
        return "north" if to_y > y else "south"
    return deed(task)
    # END SOLUTION


# %% check
@lab.check("teacher")
def check_teacher(teacher: Callable) -> None:
    cat = (1, 2)
    key = (3, 0)
    once = (("pick up", "cat"),)

    def allow(task: Task, agent: tuple, deeds: tuple, good: list, advice: str) -> None:
        world = GridWorld(agent, {"key": key, "cat": cat}, deeds)
        action = teacher(task, world)
        problem = f"Expected {' or '.join(good)}. {advice}"
        given = {"task": task, "world": world}
        require(action in good, problem, given=given, obtained=action)

    allow(Task("visit", "cat"), cat, (), ["stop"], "A visit ends on arrival.")
    advice = "On the thing's square, do `deed(task)`."
    allow(Task("pick up", "cat"), cat, (), ["pick up"], advice)
    allow(Task("transform", "key"), key, (), ["transform"], advice)
    allow(Task("interact", "cat"), cat, (), ["transform"], advice)
    allow(Task("interact", "key"), key, (), ["pick up"], advice)
    advice = "Before anything else, test whether the task is `done`."
    allow(Task("pick up", "cat"), (0, 0), once, ["stop"], advice)
    allow(Task("pick up", "cat"), cat, once, ["stop"], advice)
    advice = "The task asks for one more deed."
    allow(Task("pick up", "cat", 2), cat, once, ["pick up"], advice)
    allow(Task("pick up", "cat", 3), cat, once + once, ["pick up"], advice)

    advice = "Move closer: x grows eastwards, and y northwards."
    for verb, x, y in product(["visit", "pick up"], range(4), range(4)):
        helps = {"east": x < 1, "west": x > 1, "north": y < 2, "south": y > 2}
        closer = [move for move in helps if helps[move]]
        if closer:
            allow(Task(verb, "cat"), (x, y), (), closer, advice)


# %% hints [markdown]
# ### I don't know where to start
# There are three cases, in this order: the task is done; the agent is not on the thing;
# it is.
# ### My teacher never stops picking things up
# The thing reappears, so there is always another to fetch. Test `done` first.


# %% wrong
@lab.wrong("teacher")
def says_the_verb(task: Task, world: GridWorld) -> str:
    action = working.teacher(task, world)
    return task.verb if action == deed(task) else action


@lab.wrong("teacher")
def stops_after_one_deed(task: Task, world: GridWorld) -> str:
    return "stop" if world.deeds else working.teacher(task, world)


@lab.wrong("teacher")
def stops_after_two_deeds(task: Task, world: GridWorld) -> str:
    return "stop" if len(world.deeds) > 1 else working.teacher(task, world)


@lab.wrong("teacher")
def has_north_at_the_bottom(task: Task, world: GridWorld) -> str:
    action = working.teacher(task, world)
    return {"north": "south", "south": "north"}.get(action, action)


# %% right
@lab.right("teacher")
def tries_each_move(task: Task, world: GridWorld) -> str:
    goal = world.things[task.thing]

    def distance(move: str) -> int:
        return sum(abs(a - b) for a, b in zip(world.after(move).agent, goal))

    if done(task, world):
        return "stop"
    return deed(task) if world.agent == goal else min(data.GRID_MOVES, key=distance)


# %% [markdown]
# An **episode** is one attempt at a task: a list of steps, each a world and the action
# chosen in it. It ends at *stop*, or when time runs out. `play` runs many at once.

# %%
Episode = list[tuple[GridWorld, str]]


def play(choose: Callable, tasks: Sequence[Task], rng: random.Random) -> list[Episode]:
    """Each task in a new room. `choose(tasks, worlds)` gives an action for each."""
    worlds = [data.sample_grid_world(task.thing, rng.getrandbits(48)) for task in tasks]
    episodes = [[] for _ in tasks]
    playing = list(range(len(tasks)))
    while playing:
        actions = choose([tasks[i] for i in playing], [worlds[i] for i in playing])
        unfinished = []
        for i, action in zip(playing, actions):
            episodes[i].append((worlds[i], action))
            has_time = len(episodes[i]) < 12 * tasks[i].times
            if action != "stop" and has_time:
                worlds[i] = worlds[i].after(action)
                unfinished.append(i)
        playing = unfinished
    return episodes


# %% [markdown]
# ### Exercise 2: the examiner (15 minutes)
#
# An agent that wanders about grabbing things will now and then finish its task by
# accident. In the paper, a skill is called by a controller that waits to hear that it
# has finished, so *success includes stopping at the right time*. Judge an episode by
# the first row that fits.
#
# | Verdict | When |
# |---|---|
# | `"success"` | In the first world where the task is done, the action is *stop* |
# | `"too late"` | In that world, the action is anything else |
# | `"wrong deed"` | The last world's `.deeds` hold an `(action, thing)` that the task does not ask for |
# | `"too early"` | The last action is *stop* |
# | `"lost"` | Otherwise |


# %% exercise
def verdict(task: Task, episode: Episode) -> str:
    """How the episode went, in the words of the table."""
    # BEGIN SOLUTION
    for world, action in episode:
        if done(task, world):
            return "success" if action == "stop" else "too late"
    last_world, last_action = episode[-1]
    wanted = (deed(task), task.thing)
    if any(entry != wanted for entry in last_world.deeds):
        return "wrong deed"
    return "too early" if last_action == "stop" else "lost"
    # END SOLUTION


# %% check
@lab.check("verdict")
def check_verdict(verdict: Callable) -> None:
    def judge(task: Task, actions: str, expected: str, advice: str = "") -> None:
        start = GridWorld((0, 0), {"cat": (1, 0), "key": (0, 1)})
        world = start
        episode = []
        for action in actions.split(", "):
            episode.append((world, action))
            if action != "stop":
                world = world.after(action)
        given = {"task": task, "start": start, "actions": actions}
        expect(verdict(task, episode), expected, given=given, hint=advice)

    visit = Task("visit", "cat")
    judge(visit, "east, stop", "success")
    judge(visit, "stop", "too early")
    judge(visit, "west, west", "lost", "The agent never said stop.")
    advice = "Look at the first world in which the task is done."
    judge(visit, "east, east, west, stop", "too late", advice)
    judge(visit, "east, pick up, stop", "too late", "The first row that fits decides.")
    judge(visit, "north, pick up, stop", "wrong deed", "A visit asks for no deed.")

    interact = Task("interact", "cat")
    judge(interact, "east, transform, stop", "success")
    advice = "The task is done, but the agent walks on."
    judge(interact, "east, transform, west", "too late", advice)
    advice = "A wrong deed counts, with or without a stop."
    judge(interact, "east, pick up, west", "wrong deed", advice)
    advice = "The thing matters, as well as the action."
    judge(interact, "north, transform, stop", "wrong deed", advice)
    advice = "Read `.deeds`: on an empty square nothing happens."
    judge(interact, "pick up, stop", "too early", advice)

    twice = Task("pick up", "cat", 2)
    advice = "The deed is the one that `deed(task)` asks for, but one more is wanted."
    judge(twice, "east, pick up, stop", "too early", advice)
    judge(Task("interact", "cat", 2), "east, transform, stop", "too early", advice)
    advice = "The agent picked up the key too. Test every one of the deeds."
    judge(twice, "north, pick up, south, east, pick up, stop", "wrong deed", advice)
    judge(twice, "east, pick up, west, north, pick up, stop", "wrong deed", advice)


# %% hints [markdown]
# ### I don't know where to start
# Loop over the steps, and return as soon as `done(task, world)`. The other three
# verdicts need only `episode[-1]`.
# ### I don't know which deeds are wanted
# Only `(deed(task), task.thing)`. For a visit that is `(None, thing)`, which matches no
# real deed.


# %% wrong
@lab.wrong("verdict")
def looks_only_at_the_end(task: Task, episode: Episode) -> str:
    world, action = episode[-1]
    if done(task, world) and action == "stop":
        return "success"
    return working.verdict(task, episode)


@lab.wrong("verdict")
def needs_no_stop(task: Task, episode: Episode) -> str:
    if any(done(task, world) for world, _ in episode):
        return "success"
    return working.verdict(task, episode)


@lab.wrong("verdict")
def takes_the_verb_for_the_deed(task: Task, episode: Episode) -> str:
    found = working.verdict(task, episode)
    world, _ = episode[-1]
    unwanted = any(entry != (task.verb, task.thing) for entry in world.deeds)
    return "wrong deed" if unwanted and found in ("too early", "lost") else found


@lab.wrong("verdict")
def tests_only_the_last_deed(task: Task, episode: Episode) -> str:
    found = working.verdict(task, episode)
    world, _ = episode[-1]
    if found == "wrong deed" and world.deeds[-1] == (deed(task), task.thing):
        return "too early"
    return found


@lab.wrong("verdict")
def tests_only_the_first_deed(task: Task, episode: Episode) -> str:
    found = working.verdict(task, episode)
    world, _ = episode[-1]
    if found == "wrong deed" and world.deeds[0] == (deed(task), task.thing):
        return "too early"
    return found


@lab.wrong("verdict")
def blames_any_deed(task: Task, episode: Episode) -> str:
    found = working.verdict(task, episode)
    world, _ = episode[-1]
    return "wrong deed" if found == "too early" and world.deeds else found


# %% [markdown]
# ## Three ways to hold out tasks
#
# The three scenarios are the paper's. In each we make a **split**: the teacher
# demonstrates the **seen** tasks, and never the **unseen**.
#
# - **Independent.** Three verbs mean the same with every thing. Each thing is missing
#   one verb, chosen at random.
# - **Object-dependent.** The same, plus *interact*, which is missing for half the tools
#   and half the animals.
# - **Counting.** Deeds are asked for one, three or five times in training, and two,
#   four, six or seven at test.

# %%
COUNTS = range(1, 8)
TASKS = {
    "independent": [Task(*slots) for slots in product(VERBS[:3], THINGS)],
    "object-dependent": [Task(*slots) for slots in product(VERBS, THINGS)],
    "counting": [Task(*slots) for slots in product(VERBS[1:3], THINGS, COUNTS)],
}


class Split(NamedTuple):
    scenario: str
    seed: int
    seen: list[Task]
    unseen: list[Task]


# %%
def make_split(scenario: str, seed: int) -> Split:
    rng = random.Random(seed)
    if scenario == "counting":
        unseen = [task for task in TASKS[scenario] if task.times not in (1, 3, 5)]
    else:
        shuffled = rng.sample(THINGS, len(THINGS))
        unseen = [Task(VERBS[i % 3], thing) for i, thing in enumerate(shuffled)]
    if scenario == "object-dependent":
        things = rng.sample(data.GRID_TOOLS, 4) + rng.sample(data.GRID_ANIMALS, 4)
        unseen += [Task("interact", thing) for thing in things]
    seen = [task for task in TASKS[scenario] if task not in unseen]
    lab.held_out(unseen, train=seen)
    return Split(scenario, seed, seen, unseen)


FIRST_SEED = 100 * lab.seed  # later splits count up from here
development = {scenario: make_split(scenario, FIRST_SEED) for scenario in TASKS}

# %%
ROWS = {  # the verb and the count of each row
    "independent": [(verb, 1) for verb in VERBS[:3]],
    "object-dependent": [(verb, 1) for verb in VERBS],
    "counting": [("pick up", times) for times in COUNTS],
}
grey_and_red = ListedColormap(["lightgrey", viz.RED])
figure, axes = plt.subplots(3, figsize=(7, 4.4), sharex=True, height_ratios=[3, 4, 7])
for ax, (scenario, rows) in zip(axes, ROWS.items()):
    unseen = development[scenario].unseen
    is_unseen = []
    for verb, times in rows:
        is_unseen.append([Task(verb, thing, times) in unseen for thing in THINGS])
    ax.pcolor(is_unseen, cmap=grey_and_red, edgecolors="white", linewidth=2)
    labels = [verb if times == 1 else f"{verb} × {times}" for verb, times in rows]
    ax.set_yticks([i + 0.5 for i in range(len(rows))], labels)
    ax.set(title=f"{scenario} (red: unseen)", ylim=(len(rows), 0))
    ax.grid(False)
ax.set_xticks([i + 0.5 for i in range(len(THINGS))], THINGS)
plt.show()

# %% [markdown]
# In the first two tables only the combinations are new. In the third (where *transform*
# has the same pattern), whole rows are missing. Counts reach the agent as arbitrary
# ids, as words would, so nothing tells it that 4 lies between 3 and 5. These are our
# **development** splits, for trying things out. The final test will draw new ones.
#
# ## The agent
#
# The agent sees which four things are in the room, the compass direction of each, and a
# tally of its deeds. The paper's agent saw the pixels of a Minecraft world, but it read
# its task as ours does. Each slot has a table of vectors, and the **task embedding**
# $\phi$ is their product, coordinate by coordinate:
#
# $$\phi(\text{verb}, \text{thing}, n) = v_\text{verb} \odot t_\text{thing} \odot c_n$$
#
# A product lets the thing change what the verb contributes, which *interact* needs.

# %%
embedding_steps = {
    ("verb", "φ"): "v",
    ("thing", "φ"): "t",
    ("count", "φ"): "c",
}
acting_steps = {
    ("φ", "attention"): "query",
    ("things", "attention"): "keys",
    ("attention", "where"): "weights",
    ("directions", "where"): "values",
    ("φ", "both"): "cat",
    ("where", "both"): "cat",
    ("both", "action"): "policy",
    ("both", "stop?"): "termination",
    ("tally", "stop?"): "termination",
}
viz.draw_dag(embedding_steps | acting_steps, marked=embedding_steps)

# %% [markdown]
# The red arrows are the product, and "cat" here is `torch.cat`, which joins vectors.
# From $\phi$ the agent makes a query, and attends to the things in the room to find out
# where to go. The **policy** then scores the six actions, and the **termination** head
# gives the logit of stopping instead. In training we blur $\phi$ with noise, so that
# the heads cannot lean on tiny differences between tasks.


# %%
def slots(task: Task) -> list[int]:
    return [VERBS.index(task.verb), THINGS.index(task.thing), task.times - 1]


def observe(task: Task, world: GridWorld) -> list[int]:
    """Twelve ids: the task's three slots, four things, their directions, the tally."""
    x, y = world.agent
    things = []
    directions = []
    for thing, (to_x, to_y) in world.things.items():
        column = 0 if to_x < x else 1 if to_x == x else 2
        row = 0 if to_y < y else 1 if to_y == y else 2
        things.append(THINGS.index(thing))
        directions.append(3 * column + row)  # one of eight directions, or "here"
    return [*slots(task), *things, *directions, len(world.deeds)]


# %%
class TaskEmbedding(nn.Module):
    def __init__(self, size: int, start: str) -> None:
        super().__init__()
        self.v = nn.Embedding(len(VERBS), size)
        self.t = nn.Embedding(len(THINGS), size)
        self.c = nn.Embedding(len(COUNTS), size)
        nn.init.ones_(self.c.weight)
        if start == "near 1":  # otherwise torch's default: mean 0, deviation 1
            nn.init.normal_(self.v.weight, mean=1, std=0.1)
            nn.init.normal_(self.t.weight, mean=1, std=0.1)

    def forward(self, tasks: Tensor) -> Tensor:
        verb, thing, count = tasks.unbind(-1)  # tasks: [..., 3]
        return self.v(verb) * self.t(thing) * self.c(count)  # [..., size]


# %%
class Agent(nn.Module):
    def __init__(self, start: str = "default", size: int = 64) -> None:
        super().__init__()
        self.phi = TaskEmbedding(size, start)
        self.query = nn.Linear(size, 16, bias=False)
        self.keys = nn.Parameter(torch.randn(len(THINGS), 16))
        self.values = nn.Embedding(9, 16)
        hidden = nn.Linear(size + 16, 48)
        self.policy = nn.Sequential(hidden, nn.ReLU(), nn.Linear(48, 6))
        self.termination = nn.Linear(size + 16 + 1, 1)

    def forward(self, observed: Tensor) -> tuple[Tensor, Tensor]:
        tasks, things, directions, tally = observed.split([3, 4, 4, 1], dim=1)
        phi = self.phi(tasks)  # [b, size]
        if self.training:
            phi = phi + 0.5 * torch.randn_like(phi)
        cosines = F.normalize(self.query(phi)) @ F.normalize(self.keys).T  # [b, 16]
        attention = (4 * cosines.gather(1, things)).softmax(1)  # [b, 4]
        where = (attention[..., None] * self.values(directions)).sum(1)  # [b, 16]
        both = torch.cat([phi, where], dim=1)
        stop = self.termination(torch.cat([both, tally.float()], dim=1))  # [b, 1]
        return self.policy(both), 3 * stop[:, 0]  # 3 lets it grow confident sooner


# %% [markdown]
# ### Exercise 3: copying the teacher (10 minutes)
#
# The **imitation loss** is the sum of two means. The termination head is scored at
# every step, by binary cross-entropy against whether the teacher stopped. The policy is
# scored by cross-entropy against the teacher's action, but only over the steps at which
# the teacher went on.


# %% exercise
def imitation(logits: Tensor, stop: Tensor, taught: Tensor) -> Tensor:
    """The loss, from the policy's logits [b, 6] and the logits of stopping [b].

    `taught` [b] holds the teacher's actions, as numbers from 0 to STOP.
    """
    # BEGIN SOLUTION
    acting = F.cross_entropy(logits, taught, ignore_index=STOP)
    stopped = (taught == STOP).float()
    stopping = F.binary_cross_entropy_with_logits(stop, stopped)
    return acting + stopping
    # END SOLUTION


# %% check
@lab.check("imitation")
def check_imitation(imitation: Callable) -> None:
    logits = torch.randn(4, 6, requires_grad=True)
    stop = torch.randn(4, requires_grad=True)
    taught = torch.tensor([2, STOP, 0, 5])
    signs = torch.tensor([-1.0, 1, -1, -1])  # 1 where the teacher stopped
    acting = -logits.log_softmax(1)[[0, 2, 3], [2, 0, 5]].mean()
    stopping = -F.logsigmoid(signs * stop).mean()
    only_at_stops = -F.logsigmoid(stop[1])
    backwards = -F.logsigmoid(-signs * stop).mean()
    mistakes = [
        (acting, "Add the termination head's loss."),
        ((acting + stopping) / 2, "Add the two means, and do not halve the sum."),
        (0.75 * acting + stopping, "Average the policy's loss over scored steps only."),
        (acting + only_at_stops, "The agent must also learn when not to stop."),
        (acting + backwards, "The target is 1 where the teacher stopped."),
    ]
    obtained = imitation(logits, stop, taught)
    given = {"stop": stop, "taught": taught}
    advice = "Apply no softmax or sigmoid before a loss that takes logits."
    expect(obtained, acting + stopping, given=given, mistakes=mistakes, hint=advice)
    expect_gradients(obtained, acting + stopping, logits=logits, stop=stop)


# %% hints [markdown]
# ### Target 6 is out of bounds
# The policy has no column for *stop*. `F.cross_entropy` takes an `ignore_index`.
# ### I don't know the loss for a yes or a no
# `F.binary_cross_entropy_with_logits`, whose target is a float tensor.


# %% wrong
@lab.wrong("imitation")
def makes_stop_a_seventh_action(logits: Tensor, stop: Tensor, taught: Tensor) -> Tensor:
    return F.cross_entropy(torch.cat([logits, stop[:, None]], dim=1), taught)


@lab.wrong("imitation")
def teaches_only_when_to_stop(logits: Tensor, stop: Tensor, taught: Tensor) -> Tensor:
    acting = F.cross_entropy(logits, taught, ignore_index=STOP)
    return acting - F.logsigmoid(stop[taught == STOP]).mean()


# %% right
@lab.right("imitation")
def selects_the_rows(logits: Tensor, stop: Tensor, taught: Tensor) -> Tensor:
    went_on = taught != STOP
    acting = F.cross_entropy(logits[went_on], taught[went_on])
    return acting + F.binary_cross_entropy(stop.sigmoid(), 1 - went_on.float())


# %% [markdown]
# We record the teacher on the seen tasks, and train an agent on its steps. Every test
# is in new rooms, where the agent acts for itself and lives with its mistakes.

# %%
STEPS = lab.pick(smoke=1, laptop=600, full=3000)
BATCHES = lab.pick(smoke=1, laptop=200, full=3000)


def demonstrations(split: Split) -> list[tuple[Tensor, Tensor]]:
    """Batches of what the teacher saw [128, 12], and of what it did [128]."""
    teach = working.teacher
    rng = random.Random(f"train {split.seed}")
    tasks = rng.choices(split.seen, k=lab.pick(smoke=4, laptop=1500, full=20_000))
    episodes = play(partial(map, teach), tasks, rng)
    steps = []
    for task, episode in zip(tasks, episodes):
        for world, action in episode:
            steps.append([*observe(task, world), ACTIONS.index(action)])
    drawn = rng.choices(range(len(steps)), k=128 * BATCHES)
    batches = torch.tensor(steps)[drawn].split(128)
    return [(batch[:, :12], batch[:, 12]) for batch in batches]


# %%
@torch.no_grad()
def act(agent: Agent, tasks: Sequence[Task], worlds: Sequence[GridWorld]) -> list[str]:
    observed = [observe(task, world) for task, world in zip(tasks, worlds)]
    logits, stop = agent(torch.tensor(observed, device=lab.device))
    chosen = torch.where(stop > 0, STOP, logits.argmax(1))
    return [ACTIONS[i] for i in chosen.tolist()]


def examine(agent: Agent, split: Split) -> pd.DataFrame:
    """A row for each episode. Every agent on a split meets the same rooms."""
    judge = working.verdict
    rng = random.Random(f"test {split.seed}")
    tasks = (split.seen + split.unseen) * lab.pick(smoke=1, laptop=6, full=40)
    if lab.profile == "smoke":
        tasks = split.seen[:2] + split.unseen[-8:]
    table = pd.DataFrame(tasks)  # the columns verb, thing and times
    table["part"] = ["unseen" if task in split.unseen else "seen" for task in tasks]
    table["episode"] = play(partial(act, agent), tasks, rng)
    table["verdict"] = list(map(judge, tasks, table.episode))
    table["success"] = 100 * (table.verdict == "success")
    return table


# %% [markdown]
# **Predict:** how often will the agent succeed on unseen tasks? In which scenarios
# could even a perfect learner only guess?

# %%
imitate = working.imitation


def imitation_loss(agent: Agent, observed: Tensor, taught: Tensor) -> Tensor:
    logits, stop = agent(observed)
    return imitate(logits, stop, taught)


plans = []
for scenario, split in development.items():
    batches = demonstrations(split)
    settings = {"steps": STEPS, "lr": 2e-2, "seed": split.seed}
    plans.append(lab.plan(scenario, Agent, batches, imitation_loss, **settings))
agents = {"imitation": lab.train_all(plans)}

# %%
results = {}
for scenario, split in development.items():
    table = examine(agents["imitation"][scenario], split)
    results["imitation", scenario] = table
    success = table.groupby("part").success.mean()
    print(f"{scenario:17} seen {success.seen:5.1f}%   unseen {success.unseen:5.1f}%")

# %% [markdown]
# The seen tasks are mastered, and the unseen ones are not. The imitation loss cares
# only about the $\phi$ of seen tasks. An unseen task's $\phi$ is whatever the product
# happens to give, and the heads have never met it.
#
# ## Analogies are parallelograms
#
# Write $\Delta(A, B) = \phi(A) - \phi(B)$ for the arrow between two tasks. If $A$ is to
# $B$ as $C$ is to $D$, we would like $\Delta(A, B) = \Delta(C, D)$. The four points
# then form a parallelogram, in which any three corners fix the fourth.
#
# A product does not give us that for free. Try $v_\text{visit} = (1, 1)$,
# $v_\text{pick up} = (2, -1)$, $t_\text{cat} = (1, 3)$ and $t_\text{key} = (2, 1)$:
#
# | | cat | key | $\Delta$ |
# |---|---|---|---|
# | visit | (1, 3) | (2, 1) | (−1, 2) |
# | pick up | (2, −3) | (4, −1) | (−2, −2) |
#
# The arrows differ. Before you read on, change two numbers in the $v$ and $t$ vectors
# so that the arrows agree, keeping the four tasks distinct.
#
# ### Exercise 4: which pairs are analogous? (15 minutes)
#
# Take pairs of tasks that differ in just one slot. Describe the change from `a` to `b`,
# in any hashable form, so that two pairs get equal descriptions exactly when they are
# analogous. That is when
#
# - the verb changes, from the same verb to the same verb; or
# - the thing changes, from the same thing to the same thing; or
# - the count changes by the same amount: 1 is to 3 as 4 is to 6.
#
# There is one exception. *Interact* is really two verbs, one for each `kind` of thing,
# and neither is the same as any other verb. So from *interact cat* to *interact key*,
# the verb changes as well as the thing. Such a pair is analogous only to one that makes
# both of the same changes.


# %% exercise
def change(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    """What it takes to turn a into b. `kind[thing]` is "tool" or "animal"."""
    # BEGIN SOLUTION
    old_verb = ("interact", kind[a.thing]) if a.verb == "interact" else a.verb
    new_verb = ("interact", kind[b.thing]) if b.verb == "interact" else b.verb
    verbs = None if old_verb == new_verb else (old_verb, new_verb)
    things = None if a.thing == b.thing else (a.thing, b.thing)
    return verbs, things, b.times - a.times
    # END SOLUTION


# %% check
@lab.check("change")
def check_change(change: Callable) -> None:
    verbs = {"v": "visit", "p": "pick up", "t": "transform", "i": "interact"}

    def read(code: str) -> Task:
        """For example, "p cat 3" is to pick up the cat three times."""
        initial, thing, *times = code.split()
        return Task(verbs[initial], thing, *map(int, times))

    def compare(codes: str, analogous: bool, advice: str, kind: dict = KIND) -> None:
        a, b, c, d = map(read, codes.split(", "))
        first = change(a, b, kind)
        second = change(c, d, kind)
        problem = "Return something hashable, such as a tuple."
        require(isinstance(first, Hashable), problem, obtained=first)
        wanted = "equal" if analogous else "different"
        problem = f"These two changes should be {wanted}. {advice}"
        given = f"{a} → {b}; {c} → {d}"
        is_right = (first == second) == analogous
        require(is_right, problem, given=given, obtained=[first, second])

    advice = "Leave out the slots that stay the same."
    compare("v cat, v key, p cat, p key", True, advice)
    compare("v cat, p cat, v key, p key", True, advice)
    advice = "Record both what a slot changes from, and what it changes to."
    compare("v cat, v key, p cat, p cow", False, advice)
    compare("v cat, v key, p cow, p key", False, advice)
    compare("v cat, p cat, v key, t key", False, advice)
    compare("v cat, p cat, t key, p key", False, advice)
    compare("v cat, v key, p key, p cat", False, "A change has a direction.")
    advice = "For counts, record only the difference, with its sign."
    compare("p cat 1, p cat 3, t key 4, t key 6", True, advice)
    compare("p cat 1, p cat 3, p cat 1, p cat 4", False, advice)
    compare("p cat 1, p cat 3, p cat 3, p cat 1", False, advice)
    advice = "Within one kind, interact is one verb."
    compare("v cat, v cow, i cat, i cow", True, advice)
    compare("v cat, i cat, v cow, i cow", True, advice)
    advice = "Across the kinds, interact is two verbs, in `a` as well as in `b`."
    compare("v cat, v key, i cat, i key", False, advice)
    compare("v cat, i cat, v key, i key", False, advice)
    compare("i cat, v cat, i key, v key", False, advice)
    advice = "Do not use `deed`: interact is not any other verb."
    compare("v cat, i cat, v cow, t cow", False, advice)
    advice = "Here both the verb and the thing change."
    compare("i cat, i key, i cow, i cup", False, advice)
    advice = "Use the argument `kind`: here a cow is a tool."
    compare("v cat, v cow, i cat, i cow", False, advice, KIND | {"cow": "tool"})


# %% hints [markdown]
# ### I don't know what to return
# A triple will do: the old and new verb, or `None` if it is unchanged; the same for the
# thing; and the difference of the counts.
# ### I can't fit in the exception
# Before you compare the verbs, rename *interact* to `("interact", kind[task.thing])`.


# %% wrong
@lab.wrong("change")
def has_one_interact(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    return working.change(a, b, dict.fromkeys(kind, "tool"))


@lab.wrong("change")
def splits_interact_only_in_b(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    if b.verb != "interact":
        kind = dict.fromkeys(kind, "tool")
    return working.change(a, b, kind)


@lab.wrong("change")
def ignores_its_argument(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    return working.change(a, b, KIND)


@lab.wrong("change")
def translates_interact(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    a = a._replace(verb=deed(a) or "visit")
    b = b._replace(verb=deed(b) or "visit")
    return working.change(a, b, kind)


@lab.wrong("change")
def treats_counts_as_names(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    return (a.times, b.times) if a.times != b.times else working.change(a, b, kind)


# %% right
@lab.right("change")
def subtracts_sets(a: Task, b: Task, kind: Mapping[str, str]) -> Hashable:
    def parts(task: Task) -> frozenset[str]:
        suffix = kind[task.thing] if task.verb == "interact" else ""
        return frozenset([task.thing, task.verb + suffix])

    return parts(a) - parts(b), parts(b) - parts(a), a.times - b.times


# %% [markdown]
# Sorting the pairs by their change gives **families**. Any two pairs of one family make
# an analogy, and two pairs from different families make a **non-analogy**. We sort
# *all* the tasks, unseen ones too: an analogy needs only a task's name, and no
# demonstration.

# %%
Family = list[tuple[Task, Task]]


def families(tasks: Sequence[Task], kind: Mapping[str, str] = KIND) -> list[Family]:
    describe = working.change
    by_change = defaultdict(list)
    for a, b in permutations(tasks, 2):
        slots_changed = sum(old != new for old, new in zip(a, b))
        if slots_changed == 1:
            by_change[describe(a, b, kind)].append((a, b))
    return list(by_change.values())


# %%
def comparisons(related: Sequence[Family], count: int, seed: int) -> Tensor:
    """Tasks A to F, [count, 6, 3]: A is to B as C is to D, and not as E is to F."""
    by_slot = defaultdict(list)  # so that each slot is drawn equally often
    for family in related:
        a, b = family[0]
        changed = (a.verb != b.verb, a.thing != b.thing)
        by_slot[changed] += [family] * len(family)  # a large family is drawn more
    groups = list(by_slot.values())
    rng = random.Random(seed)
    rows = []
    while len(rows) < count:
        family, other = rng.choices(rng.choice(groups), k=2)
        if family is not other:
            six = [*rng.choice(family), *rng.choice(family), *rng.choice(other)]
            rows.append([slots(task) for task in six])
    return torch.tensor(rows)


# %% [markdown]
# ### Exercise 5: the three losses (15 minutes)
#
# The first loss pulls analogous arrows together. Alone, it has a cheap solution: put
# every task at one point. So the second pushes non-analogous arrows apart, and the
# third pushes different tasks apart, each until the distance reaches a **margin**
# $\tau$. With $\lVert x \rVert$ for length and $(x)_+$ for $\max(0, x)$,
#
# $$L_\text{sim} = \lVert \Delta(A,B) - \Delta(C,D) \rVert^2$$
#
# $$L_\text{dis} = \big(\tau - \lVert \Delta(A,B) - \Delta(E,F) \rVert\big)_+^2 \qquad
# L_\text{diff} = \big(\tau - \lVert \Delta(A,B) \rVert\big)_+^2$$
#
# Return the mean of each over the batch.


# %% exercise
def analogy_losses(phi: Tensor, tau: float) -> tuple[Tensor, Tensor, Tensor]:
    """L_sim, L_dis and L_diff. A row of phi [b, 6, size] embeds the tasks A to F."""
    # BEGIN SOLUTION
    a, b, c, d, e, f = phi.unbind(1)  # each [b, size]
    arrow = a - b
    sim = (arrow - (c - d)).square().sum(-1)
    dis = (tau - (arrow - (e - f)).norm(dim=-1)).relu().square()
    diff = (tau - arrow.norm(dim=-1)).relu().square()
    return sim.mean(), dis.mean(), diff.mean()
    # END SOLUTION


# %% check
@lab.check("analogy_losses")
def check_analogy_losses(analogy_losses: Callable) -> None:
    # A to D are the four tasks of the worked example.
    phi = torch.tensor([[[1.0, 3], [2, 1], [2, -3], [4, -1], [0, 2], [1, 1]]])
    diff = (3 - 5**0.5) ** 2
    mistakes = [
        ([17**0.5, 4.0, diff], "L_sim is a squared length."),
        ([8.5, 4.0, diff], "Sum over the coordinates, and do not average them."),
        ([17.0, 2.0, diff**0.5], "Square the shortfall from the margin."),
        ([17.0, 4.0, 0.0], "Compare the margin with a length, not with its square."),
    ]
    given = {"phi": phi, "tau": 3.0}
    expect(analogy_losses(phi, 3.0), [17.0, 4.0, diff], given=given, mistakes=mistakes)
    given = {"phi": phi, "tau": 0.5}
    advice = "Past the margin, the loss is 0."
    expect(analogy_losses(phi, 0.5), [17.0, 0.0, 0.0], given=given, hint=advice)

    phi = torch.randn(8, 6, 3, requires_grad=True)
    rows = []
    for a, b, c, d, e, f in phi:
        sim = torch.dist(a + d, b + c) ** 2
        dis = F.relu(3 - torch.dist(a + f, b + e)) ** 2
        diff = F.relu(3 - torch.dist(a, b)) ** 2
        rows.append(torch.stack([sim, dis, diff]))
    expected = list(torch.stack(rows).mean(0))
    obtained = analogy_losses(phi, 3.0)
    advice = "Find each row's loss first, and then the mean."
    expect(obtained, expected, given="a batch of 8", hint=advice)
    expect_gradients(sum(obtained), sum(expected), phi=phi)

    phi = torch.zeros(1, 6, 2, requires_grad=True)
    sum(analogy_losses(phi, 3.0)).backward()
    problem = "Equal embeddings give a NaN gradient. Use `.norm`, not a square root."
    require(phi.grad.isfinite().all(), problem)


# %% hints [markdown]
# ### I don't know how to get at the six tasks
# `phi.unbind(1)` gives six tensors of shape `[b, size]`.
# ### One row works, and a batch does not
# `.norm()` with no `dim` is the length of the whole batch. Use `.norm(dim=-1)`.


# %% wrong
@lab.wrong("analogy_losses")
def has_no_hinge(phi: Tensor, tau: float) -> tuple[Tensor, Tensor, Tensor]:
    a, b, c, d, e, f = phi.unbind(1)
    sim = (a - b - c + d).square().sum(-1)
    dis = (tau - (a - b - e + f).norm(dim=-1)).square()
    diff = (tau - (a - b).norm(dim=-1)).square()
    return sim.mean(), dis.mean(), diff.mean()


@lab.wrong("analogy_losses")
def measures_the_whole_batch(phi: Tensor, tau: float) -> tuple[Tensor, Tensor, Tensor]:
    return working.analogy_losses(phi.transpose(0, 1).flatten(1)[None], tau)


@lab.wrong("analogy_losses")
def takes_square_roots(phi: Tensor, tau: float) -> tuple[Tensor, Tensor, Tensor]:
    a, b, c, d, e, f = phi.unbind(1)
    sim = (a - b - c + d).square().sum(-1)
    dis = (tau - (a - b - e + f).square().sum(-1).sqrt()).relu().square()
    diff = (tau - (a - b).square().sum(-1).sqrt()).relu().square()
    return sim.mean(), dis.mean(), diff.mean()


# %% [markdown]
# Let your function judge four ways of placing six tasks in the plane.
#
# **Predict:** which losses does each one incur?

# %%
LAYOUTS = {  # visit the key, the cup and the hat; then pick each up
    "no pattern": [[0, 0], [4, 1], [1, 4], [9, 0], [6, 5], [10, 8]],
    "collapsed": [[5, 4]] * 6,
    "evenly spaced": [[0, 0], [1, 3.5], [2, 7], [7, 1], [8, 4.5], [9, 8]],
    "a prism": [[0, 0], [4, 1], [1, 5], [6, 3], [10, 4], [7, 8]],
}
six = [Task(*slots) for slots in product(VERBS[:2], THINGS[:3])]
verb_ids, thing_ids, _ = comparisons(families(six), 200, lab.seed).unbind(-1)

# %%
figure, axes = plt.subplots(1, 4, figsize=(9.6, 2.9), sharex=True, sharey=True)
for ax, (title, layout) in zip(axes, LAYOUTS.items()):
    points = torch.tensor(layout).float().view(2, 3, 2)  # [verbs, things, 2]
    ax.plot(points[..., 0], points[..., 1], color=viz.GREY, linewidth=1)
    for verb, style, corners in zip(VERBS, ["o-", "s--"], points):
        x, y = corners[[0, 1, 2, 0]].T
        ax.plot(x, y, style, label=verb)
    if title != "collapsed":
        for thing, point in zip(THINGS[:3], layout):
            ax.annotate(thing, point, xytext=(5, -9), textcoords="offset points")
    sim, dis, diff = working.analogy_losses(points[verb_ids, thing_ids], 3.0)
    label = f"sim {sim:.1f}, dis {dis:.1f}, diff {diff:.1f}"
    ax.set(title=title, xlabel=label, xticks=[], yticks=[])
axes[1].legend()
plt.show()

# %% [markdown]
# Each coloured line joins one verb's three tasks, and each grey line one thing's two.
# The collapsed layout has a perfect $L_\text{sim}$, and the other two losses object.
# The evenly spaced one says that *key* is to *cup* as *cup* is to *hat*, and only
# $L_\text{dis}$ notices. The prism, a triangle and a shifted copy, satisfies all three.
#
# ## The same agents, with analogies
#
# Here is the paper's claim, for two of the scenarios. We leave counting out of the
# verdict, since our imitator cannot even tell the unseen counts apart.

# %%
DIFFERENCES = (
    "A list of things in place of pixels, imitation with no reinforcement learning, "
    "and our own unseen tasks. Both methods get the same search over weight decay and "
    "first weights."
)
MEASURE = "success on unseen tasks with analogies less that without, in points"
lab.claim(
    "analogy.independent",
    paper="Oh, Singh, Lee and Kohli (2017)",
    claim="Analogies help an agent with unseen pairs of a verb and a thing.",
    measure=MEASURE,
    published="99.5% against 34.8%",
    differences=DIFFERENCES,
)
lab.claim(
    "analogy.object_dependent",
    paper="Oh, Singh, Lee and Kohli (2017)",
    claim="Analogies help an agent with unseen tasks when a verb's meaning depends on "
    "its object.",
    measure=MEASURE,
    published="99.7% against 2.2%",
    differences=DIFFERENCES,
)

# %% [markdown]
# **Predict:** will either claim survive, once imitation alone has been tuned with care?
#
# First, a look with no tuning. The network, its first weights and the demonstrations
# stay as they were. We add $0.1\,(L_\text{sim} + L_\text{dis} + L_\text{diff})$ to the
# loss, with $\tau = 6$.

# %%
relate = working.analogy_losses


def full_loss(agent: Agent, observed: Tensor, taught: Tensor, six: Tensor) -> Tensor:
    sim, dis, diff = relate(agent.phi(six), 6.0)
    return imitation_loss(agent, observed, taught) + 0.1 * (sim + dis + diff)


class Trial(NamedTuple):
    """One agent to train."""

    method: str
    split: Split
    related: Sequence[Family]  # empty for imitation alone
    start: str = "default"
    decay: float = 0.0


# %%
def plan_for(trial: Trial) -> training.Plan:
    split = trial.split
    batches = demonstrations(split)
    loss = imitation_loss
    if trial.related:
        compared = comparisons(trial.related, 48 * BATCHES, split.seed).split(48)
        batches = [(*batch, six) for batch, six in zip(batches, compared)]
        loss = full_loss
    build = partial(Agent, trial.start)
    settings = {"steps": STEPS, "lr": 2e-2, "weight_decay": trial.decay}
    return lab.plan(split.scenario, build, batches, loss, seed=split.seed, **settings)


RELATED = {scenario: families(tasks) for scenario, tasks in TASKS.items()}
plans = []
for scenario, split in development.items():
    plans.append(plan_for(Trial("analogies", split, RELATED[scenario])))
agents["analogies"] = lab.train_all(plans)

# %%
METHODS = ("imitation", "analogies")
for scenario, split in development.items():
    results["analogies", scenario] = examine(agents["analogies"][scenario], split)

bars = {method: {} for method in METHODS}
for (method, scenario), table in results.items():
    for part, success in table.groupby("part").success.mean().items():
        bars[method][f"{scenario}\n{part}"] = success
figure, ax = plt.subplots(figsize=(9.6, 3.2))
viz.grouped_bars(bars, "episodes that succeed (%)", ax=ax)
plt.show()

# %%
lab.finding(
    "analogy.counting.with",
    "With analogies, the agent succeeds on most tasks with a count that it has never "
    "been shown.",
    bars["analogies"]["counting\nunseen"],
    unit="%",
    holds=bars["analogies"]["counting\nunseen"] > 50,
    data="synthetic",
    published=94.5,
    source="Oh and others 2017, from pixels; 24.9 without analogies",
)

# %% [markdown]
# On seen tasks you could not tell the two kinds of agent apart. On unseen ones the
# analogies close the gap, even for six and seven deeds, which are more than the teacher
# ever did. Here are both agents in one room, on an unseen task that the first gets
# wrong. Try the other scenarios too.


# %%
def replay(scenario: str) -> viz.Stepper:
    tables = {method: results[method, scenario] for method in METHODS}
    gain = tables["analogies"].success - tables["imitation"].success
    row = gain[tables["imitation"].part == "unseen"].idxmax()
    attempts = {method: table.loc[row] for method, table in tables.items()}
    task = Task(*attempts["imitation"][["verb", "thing", "times"]])
    frames = []
    for step in range(max(len(attempt.episode) for attempt in attempts.values())):
        pictures = []
        for method, attempt in attempts.items():
            last = len(attempt.episode) - 1
            world, action = attempt.episode[min(step, last)]
            ending = f" ({attempt.verdict})" if step >= last else ""
            picture = viz.draw_grid_world(world, PAINT)
            picture = picture.captioned(f"next: {action}{ending}")
            pictures.append(picture.captioned(method))
        frames.append((viz.beside(*pictures), f"Task: {task}"))
    return viz.Stepper(frames)


replay("object-dependent")

# %% [markdown]
# ## Inside the embedding
#
# To draw $\phi$ we must flatten its 64 dimensions to two. Any linear map keeps a
# parallelogram a parallelogram, so we choose one that spreads the picture out.


# %%
@torch.no_grad()
def embed(agent: Agent, grid: list[list[Task]]) -> Tensor:
    """The embeddings [rows, columns, size] of a table of tasks."""
    ids = [list(map(slots, row)) for row in grid]
    return agent.phi(torch.tensor(ids, device=lab.device)).cpu()


def project(phi: Tensor) -> Tensor:
    """Add two views: the planes in which the rows, and the columns, differ most."""
    phi = phi - phi.mean((0, 1))
    row_plane = torch.linalg.svd(phi.mean(1)).Vh[:2]  # [2, size]
    column_plane = torch.linalg.svd(phi.mean(0)).Vh[:2]
    return phi @ (2 * row_plane + column_plane).T  # [rows, columns, 2]


# %%
def draw_tasks(method: str, scenario: str, grid: list, ax: plt.Axes) -> None:
    projected = project(embed(agents[method][scenario], grid))
    is_counting = scenario == "counting"
    for tasks, points, colour in zip(grid, projected, viz.PALETTE):
        x, y = points.T if is_counting else points[[0, 1, 2, 0]].T
        ax.plot(x, y, color=colour, linewidth=1.2, label=tasks[0].thing)
        for task, point in zip(tasks, points.tolist()):
            is_seen = task in development[scenario].seen
            fill = colour if is_seen else "white"
            ax.plot(*point, "o", color=colour, markerfacecolor=fill)
            note = task.times if is_counting else task.verb[0]
            if is_seen or not is_counting or method == "analogies":
                ax.annotate(note, point, xytext=(4, 4), textcoords="offset points")
    ax.set(title=f"{scenario}, {method}", xticks=[], yticks=[])


# %%
grids = {"independent": [], "counting": []}
for thing in THINGS[6:10]:
    grids["independent"].append([Task(verb, thing) for verb in VERBS[:3]])
    grids["counting"].append([Task("pick up", thing, times) for times in COUNTS])
figure, axes = plt.subplots(2, 2, figsize=(9, 6))
for ax, (scenario, method) in zip(axes.flat, product(grids, METHODS)):
    draw_tasks(method, scenario, grids[scenario], ax)
figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
plt.show()

# %% [markdown]
# Hollow points are unseen tasks, and letters are the verbs' initials. On the left, each
# thing's shape is a little different, and the four unseen counts share one point: their
# vectors start equal, and no gradient reaches them. On the right are shifted copies of
# one triangle of verbs, and of one evenly marked ruler. The analogies have built a
# number line.
#
# How can a product do this? In one coordinate, the analogy between two verbs and two
# things demands $(v - v')(t - t') = 0$. So the verbs must agree there, or else the
# things must.

# %%
grid = []
for verb in VERBS[:3]:
    grid.append([Task(verb, thing) for thing in THINGS])
figure, axes = plt.subplots(1, 2, figsize=(8, 3))
for ax, method in zip(axes, METHODS):
    phi = embed(agents[method]["independent"], grid)  # [verbs, things, size]
    over_verbs = phi.std(0).mean(0)  # [size]
    over_things = phi.std(1).mean(0)
    ax.scatter(over_verbs, over_things, alpha=0.6, clip_on=False)
    ax.set(title=method, xlabel="spread over verbs", ylabel="spread over things")
plt.show()

# %% [markdown]
# Each dot is one coordinate of $\phi$. With analogies the dots lie along the axes: a
# coordinate listens to the verb or to the thing, and hardly to both. The loss has
# carved the vector into fields, like a record in a program. The two-dimensional puzzle
# is solved in the same way, by $v_\text{pick up} = (1, -1)$ and
# $t_\text{key} = (2, 3)$.
#
# ## A fair rival
#
# That gap may say more about our first guess at the settings than about analogies. Two
# cheap remedies might tidy $\phi$ without them. **Weight decay** shrinks every weight a
# little at each step, and so wears away what no demonstration needs. Or the vectors can
# **start near 1**, where $(1 + x)(1 + y) \approx 1 + x + y$, and a sum makes
# parallelograms for free. Both methods get the same search over these two settings.
# (The learning rate and the noise stay as we set them while building the method.) The
# search and the final test train some sixty agents, which takes a few minutes.


# %%
def run_trial(trial: Trial) -> pd.DataFrame:
    plan = plan_for(trial)
    run = training.fit(
        plan.build, plan.batches, plan.loss, plan.settings, device=lab.device
    )
    table = examine(run.model, trial.split).drop(columns="episode")
    table["scenario"] = trial.split.scenario
    table["seed"] = trial.split.seed
    return table.assign(method=trial.method, start=trial.start, decay=trial.decay)


def run_all(name: str, trials: list[Trial]) -> pd.DataFrame:
    """Every trial's episodes, in one table."""
    return pd.concat(lab.map(name, run_trial, trials), ignore_index=True)


# %%
SCENARIOS = ("independent", "object-dependent")
STARTS = ("default", "near 1")
DECAYS = (0.0, 0.15, 0.3, 0.6)
SETTINGS = list(product(STARTS, DECAYS))
if lab.profile == "smoke":
    SETTINGS = [("near 1", 0.3)]

trials = []
for scenario, (start, decay) in product(SCENARIOS, SETTINGS):
    split = development[scenario]
    trials.append(Trial("imitation", split, [], start, decay))
    trials.append(Trial("analogies", split, RELATED[scenario], start, decay))
tuning = run_all("Tuning", trials).query("part == 'unseen'")

# %%
best = {}
figure, axes = plt.subplots(1, 2, figsize=(9.6, 3.2), sharey=True)
for ax, scenario in zip(axes, SCENARIOS):
    for method, colour in zip(METHODS, viz.PALETTE):
        episodes = tuning[(tuning.scenario == scenario) & (tuning.method == method)]
        success = episodes.groupby(["start", "decay"]).success.mean()
        best[method, scenario] = success.idxmax()
        for start, style in zip(success.index.unique("start"), ["o-", "s--"]):
            ax.plot(success[start], style, color=colour, label=f"{method}, {start}")
    ax.set(title=scenario, xlabel="weight decay", xticks=DECAYS, ylim=(0, 105))
axes[0].set_ylabel("success on unseen tasks (%)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
plt.show()
for (method, scenario), (start, decay) in best.items():
    print(f"{scenario}, {method}: start {start}, weight decay {decay}")

# %% [markdown]
# Our first imitators are at the left ends of the solid blue lines, and most of these
# settings do better. The highest point of a search is partly luck, so it cannot be the
# result. Each method takes its best settings to five new splits, with new weights and
# demonstrations. The untuned imitator comes along for comparison.

# %%
RUNS = lab.pick(smoke=1, laptop=5, full=20)
SEEDS = range(FIRST_SEED + 1, FIRST_SEED + 1 + RUNS)
trials = []
for scenario, seed in product(SCENARIOS, SEEDS):
    split = make_split(scenario, seed)
    related = RELATED[scenario]
    trials.append(Trial("imitation", split, [], *best["imitation", scenario]))
    trials.append(Trial("analogies", split, related, *best["analogies", scenario]))
    trials.append(Trial("untuned imitation", split, []))
final = run_all("The final test", trials)

# %%
each_run = ["scenario", "method", "seed"]
scores = final.pivot_table("success", index=each_run, columns="part", sort=False)
figure, axes = plt.subplots(1, 2, figsize=(9.6, 3.4), sharey=True)
for ax, part in zip(axes, ["seen", "unseen"]):
    viz.plot_intervals(scores.reset_index(), "scenario", part, by="method", ax=ax)
    ax.set(title=f"{part} tasks", xlabel="", ylabel="success (%)", ylim=(0, 105))
axes[1].get_legend().remove()
plt.show()

# %%
unseen = scores.unseen.unstack("method")  # a row for each run, a column for each method
gains = {}
for scenario in SCENARIOS:
    runs = unseen.loc[scenario]
    gains[scenario] = effects.paired(runs.analogies, runs.imitation, over="runs")
runs = unseen.loc["independent"]
tuning_gain = (runs["imitation"] - runs["untuned imitation"]).mean()

# %%
lab.replication("analogy.independent", gains["independent"], data="synthetic")
lab.replication("analogy.object_dependent", gains["object-dependent"], data="synthetic")
lab.finding(
    "analogy.tuning",
    "With no analogies, tuning alone adds over 20 points of success on unseen "
    "independent tasks.",
    tuning_gain,
    unit="points",
    holds=tuning_gain > 20,
    data="synthetic",
)

# %% [markdown]
# Each faint dot is a run, and the bars are 95% intervals. In the independent scenario,
# tuning closes much of the gap that we first saw. The tuned imitator varies from run to
# run, and five runs may or may not tell what remains from zero. Had we tuned only the
# method that we believed in, we would have credited it with the whole gap. This does
# not show that the paper's rival was weak: our world is far easier.
#
# In the object-dependent scenario, a part of the gap is beyond any tuning.
#
# ## What did we tell it?
#
# No demonstration of *visit*, *pick up* or *transform* shows whether an owl is a tool.
# If *interact owl* is unseen, how can any learner get it right?
#
# ### Exercise 6: read the answer off the analogies (10 minutes)
#
# Use no network. Put another thing in the place of the task's own, and you have a pair
# of tasks. Find the things for which that pair is analogous to at least one other pair.


# %% exercise
def relatives(task: Task, related: list[Family]) -> set[str]:
    """The things that can replace the task's thing, in a pair that is in an analogy."""
    # BEGIN SOLUTION
    things = set()
    for family in related:
        for a, b in family:
            if len(family) > 1 and a == task and b.thing != a.thing:
                things.add(b.thing)
    return things
    # END SOLUTION


# %% check
@lab.check("relatives")
def check_relatives(relatives: Callable) -> None:
    visit = {thing: Task("visit", thing) for thing in THINGS}
    pick_up = {thing: Task("pick up", thing) for thing in THINGS}
    interact = {thing: Task("interact", thing) for thing in THINGS}
    related = [
        [(visit["cat"], visit["cow"]), (interact["cat"], interact["cow"])],
        [(interact["cat"], interact["key"])],
        [(interact["cat"], visit["cat"]), (interact["cow"], visit["cow"])],
        [(visit["cat"], visit["key"]), (pick_up["cat"], pick_up["key"])],
    ]
    for family in related.copy():
        related.append([(b, a) for a, b in family])
    mistakes = [
        ({"cow", "key"}, "Look for this very task, in families of two pairs or more."),
        ({"cow", "cat"}, "Leave out the pairs in which the thing does not change."),
    ]
    for task, expected in [
        (interact["cat"], {"cow"}),
        (interact["key"], set()),
        (visit["cat"], {"cow", "key"}),
    ]:
        given = {"task": task, "related": related}
        expect(relatives(task, related), expected, given=given, mistakes=mistakes)

    related = [
        [(visit["cat"], visit["key"]), (interact["cat"], interact["key"])],
        [(visit["key"], visit["cat"]), (interact["key"], interact["cat"])],
    ]
    given = {"task": interact["cat"], "related": related}
    advice = "Believe `related`, and do not look at `KIND`."
    expect(relatives(interact["cat"], related), {"key"}, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# In the families of two pairs or more, look for pairs whose first task is `task`.


# %% wrong
@lab.wrong("relatives")
def counts_lone_pairs(task: Task, related: list[Family]) -> set[str]:
    return working.relatives(task, [family * 2 for family in related])


@lab.wrong("relatives")
def looks_up_the_kinds(task: Task, related: list[Family]) -> set[str]:
    found = working.relatives(task, [family * 2 for family in related])
    if task.verb != "interact":
        return found
    return {thing for thing in found if KIND[thing] == KIND[task.thing]}


@lab.wrong("relatives")
def ignores_the_verb(task: Task, related: list[Family]) -> set[str]:
    found = set()
    for verb in VERBS:
        found |= working.relatives(Task(verb, task.thing), related)
    return found


# %%
split = development["object-dependent"]
rows = []
for task in split.unseen:
    if task.verb == "interact":
        things = working.relatives(task, RELATED["object-dependent"])
        shown = [t for t in sorted(things) if Task("interact", t) in split.seen]
        deeds = {deed(Task("interact", thing)) for thing in shown}
        rows.append((str(task), shown, ", ".join(sorted(deeds))))
header = ["unseen task", "its seen relatives", "what the teacher did to them"]
viz.draw_rows(rows, PAINT, header=header)

# %% [markdown]
# The list of analogies contains the table of kinds. We put it there, through the
# argument `kind`. Is that where the network gets its answers? We repeat three of the
# runs in two ways. One agent gets only the analogies among *seen* tasks. The other gets
# them all, but we lie: one tool is filed as an animal, and one animal as a tool. No
# demonstration contradicts us.
#
# **Predict:** what will each do on the eight unseen *interact* tasks?

# %%
scenario = "object-dependent"
settings = best["analogies", scenario]
lied_about = {}
trials = []
for seed in SEEDS[:3]:
    split = make_split(scenario, seed)
    things = [task.thing for task in split.unseen if task.verb == "interact"]
    lies = {things[0]: "animal", things[-1]: "tool"}  # the tools come first
    lied_about[seed] = list(lies)
    among_seen = families(split.seen)
    false = families(TASKS[scenario], KIND | lies)
    trials.append(Trial("analogies among\nseen tasks", split, among_seen, *settings))
    trials.append(Trial("analogies with\ntwo lies", split, false, *settings))
controls = run_all("Other analogies", trials)

# %%
asked = pd.concat([final[final.seed.isin(lied_about)], controls], ignore_index=True)
asked = asked.query("verb == 'interact' and part == 'unseen'")
asked = asked.query("method != 'untuned imitation'")
is_chosen = [row.thing in lied_about[row.seed] for row in asked.itertuples()]
is_chosen = pd.Series(is_chosen, asked.index)
chosen = asked[is_chosen].groupby("method", sort=False).success.mean()
others = asked[~is_chosen].groupby("method", sort=False).success.mean()
cost_of_lies = chosen["analogies"] - chosen["analogies with\ntwo lies"]

bars = {"the other six": dict(others), "the two things in the lies": dict(chosen)}
colours = dict(zip(bars, [viz.GREY, viz.RED]))
viz.grouped_bars(bars, "success on unseen interact tasks (%)", colours=colours)
plt.show()

# %%
lab.finding(
    "analogy.misled",
    "A lie about a thing's kind costs over 40 points of success on its unseen "
    "interact task.",
    cost_of_lies,
    unit="points",
    holds=cost_of_lies > 40,
    data="synthetic",
)

# %% [markdown]
# With no analogy that mentions the task, the deed is at best a guess, and some guesses
# are lucky. Tidying the seen tasks is not enough: the gain comes from analogies that
# *name* the unseen ones. The false analogies fail just where we lied. So the agent did
# not *discover* the kinds, or the order of the numbers. We knew them, and the loss was
# a way to say so without a new demonstration. That is useful, but it is supervision.
#
# ## How the failures fail

# %%
VERDICTS = {
    "success": "lightgrey",
    "too late": viz.BLUE,
    "too early": viz.SKY,
    "wrong deed": viz.RED,
    "lost": viz.YELLOW,
}
tested = final.query("scenario == 'object-dependent' and part == 'unseen'")
figure, axes = plt.subplots(1, 3, figsize=(9.6, 2.6), sharey=True)
for ax, method in zip(axes, ["untuned imitation", *METHODS]):
    episodes = tested[tested.method == method]
    shares = 100 * pd.crosstab(episodes.verb, episodes.verdict, normalize="index")
    shares = shares.reindex(index=VERBS[::-1], columns=list(VERDICTS), fill_value=0)
    shares.plot.barh(stacked=True, color=VERDICTS, width=0.8, legend=False, ax=ax)
    ax.set(title=method, xlabel="episodes on unseen tasks (%)", ylabel="")
figure.legend(ax.containers, VERDICTS, loc="outside upper center", ncols=5)
plt.show()

# %% [markdown]
# These are the object-dependent runs. On the left, look for *too late* in the *visit*
# row: the agent reaches something that it has only ever picked up or transformed, and
# does not stop. The thing has absorbed part of the verb's meaning. With the other
# verbs, the same confusion shows as a wrong deed. Tuning mends much of that, but cannot
# mend *interact*.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. We could put our knowledge in the input: give the agent each thing's kind, and the
#    count as a number. What would be left for the analogies to do? Which kinds of
#    knowledge are easier to state as analogies?
# 2. Which analogies would you write down to repair SCAN's *jump* split from lab 1b, and
#    between which vectors? Could they be mined from the training data?
#
# ## Reading
#
# - Oh, Singh, Lee and Kohli (2017),
#   ["Zero-shot task generalization with multi-task deep reinforcement learning"](https://arxiv.org/abs/1706.05064).
#   The rest of the paper chains such skills to follow instructions.
# - Mikolov, Yih and Zweig (2013),
#   ["Linguistic regularities in continuous space word representations"](https://aclanthology.org/N13-1090/),
#   where parallelograms turn up unasked.
# - Reed, Zhang, Zhang and Lee (2015), ["Deep visual
#   analogy-making"](https://papers.nips.cc/paper/5845-deep-visual-analogy-making).
