"""RNN grammars against a slow twin that keeps its stack in a list, and against enumeration."""

import copy
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn

from nslab import data, models, training, viz
from nslab.errors import InputError
from nslab.structures import BracketRules, Tree, bracket_score, split_tags
from nslab.transitions import Action

SIZE = 6
VOCABULARY = data.Vocabulary([["a", "a", "b"]])
TREES = [
    Tree.from_string(text)
    for text in ["(X a (Y b zebra (X a)) b)", "(Y b)", "(X (X (Y a)))", "(Y (X a b) (Y b a a b) a)", "(Y b)"]
]
KINDS = {"generative": models.GenerativeRNNG, "discriminative": models.DiscriminativeRNNG}


class Mean(nn.Module):
    """A composition such as a lab might write, which uses its second argument."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(SIZE, SIZE)

    def forward(self, children, label):
        counts = children.sum(torch.ones_like(children.states))
        return self.layer(children.sum(children.states) / counts + label).tanh()


COMPOSITIONS = {
    "bidirectional": lambda: models.BidirectionalComposition(SIZE),
    "own": Mean,
    "none": lambda: None,
}
each_kind = pytest.mark.parametrize("kind", KINDS)
each_composition = pytest.mark.parametrize("composition", COMPOSITIONS)


def make(kind, composition="bidirectional", max_open=3):
    torch.manual_seed(0)
    model = KINDS[kind](
        VOCABULARY, ["Y", "X", "Y"], COMPOSITIONS[composition](), size=SIZE, max_open=max_open
    )
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.6)
    model.choose[-1].bias.data[0] += 2  # for REDUCE, so that sentences end
    return model.double().eval()


def slow_compose(composition, items, closing):
    if isinstance(composition, Mean):
        return composition.layer(torch.stack(items).mean(0) + closing).tanh()
    rightward = composition.rightward(torch.stack(items))[0][-1]
    leftward = composition.leftward(torch.stack([items[0], *reversed(items[1:])]))[0][-1]
    return composition.join(torch.cat([rightward, leftward])).relu()


def slow_log_prob(model, tree):
    """The paper's model, one action at a time. The whole stack is read again for each."""
    stack, opened, unread, total, previous = [], [], tree.leaves(), 0, None

    def vector(word=data.PAD, bracket=0):
        return model.embed(torch.tensor(word)) + model.brackets.weight[bracket]

    for event in tree.events():
        h, c = model.empty
        for item in stack:
            h, c = model.cell(item, (h, c))
        summary, more = h, model.generative or bool(unread)
        if not model.generative:
            ids = torch.tensor([[data.EOS, *VOCABULARY.encode(unread[::-1])[:-1]]])
            summary = torch.cat([h, model.buffer(model.embed(ids))[0][0, -1]])
        may_close = bool(opened) and not isinstance(previous, Tree)
        may_close &= model.generative or len(opened) > 1 or not unread
        legal = [may_close, more and bool(opened), *[more and len(opened) < model.max_open] * 2]
        weights = model.choose(summary).exp() * torch.tensor(legal)
        if isinstance(event, Tree):
            label = "XY".index(event.label)
            choice = 2 + label
            opened.append((len(stack), label))
            stack.append(vector(bracket=1 + 2 * label))
        elif event is None:
            choice, (start, label) = 0, opened.pop()
            closing = vector(bracket=2 + 2 * label)
            if model.composition is None:
                stack.append(closing)
            else:
                stack[start:] = [slow_compose(model.composition, stack[start:], closing)]
        else:
            choice, word = 1, VOCABULARY.encode([unread.pop(0)])[0]
            stack.append(vector(word))
            if model.generative:
                logits = model.words.embed.weight @ h + model.words.bias
                total = total + logits[word] - logits[data.UNK :].logsumexp(0)
        total, previous = total + (weights[choice] / weights.sum()).log(), event
    return total


def all_trees(words, height):
    """Every tree over the words with at most this many levels."""

    def rows(words):
        if not words:
            yield ()
        for cut in range(1, len(words) + 1):
            firsts = all_trees(words[:cut], height - 1) + list(words[:1] if cut == 1 else ())
            yield from ((first, *rest) for first in firsts for rest in rows(words[cut:]))

    return [Tree(label, row) for row in rows(words) for label in "XY"] if height else []


def probabilities(model, trees):
    return dict(zip(trees, model.log_prob(trees).exp().tolist()))


@each_kind
@each_composition
def test_batched_scores_and_gradients_equal_the_slow_twins(kind, composition):
    model = make(kind, composition)
    fast, slow = model.log_prob(TREES), torch.stack([slow_log_prob(model, tree) for tree in TREES])
    torch.testing.assert_close(fast, slow)
    mix = torch.arange(1.0, len(TREES) + 1).double()
    gradients = [
        torch.autograd.grad(scores @ mix, list(model.parameters()), materialize_grads=True)
        for scores in (fast, slow)
    ]
    torch.testing.assert_close(*gradients)


@each_kind
def test_remembered_derivations_score_the_same_in_another_batch(kind):
    model = make(kind)
    expected = model.log_prob(TREES)
    model.train().dropout.p = 0.0
    model.log_prob(TREES)
    torch.testing.assert_close(model.log_prob(TREES[::-1]), expected.flip(0))


@each_kind
@each_composition
def test_the_probabilities_at_each_state_sum_to_one_and_multiply_to_the_trees(kind, composition):
    model, tree = make(kind, composition), TREES[0]
    actions = model.system.oracle(tree)
    *tables, last = map(model.action_probabilities, model.system.states(tree.leaves(), actions))
    assert [sum(table.values()) for table in tables] == pytest.approx([1] * len(actions)) and last == {}
    total = sum(math.log(table[action]) for table, action in zip(tables, actions))
    assert total == pytest.approx(slow_log_prob(model, tree).item())


@each_kind
def test_the_stepper_draws_the_models_probabilities(kind):
    model = make(kind)
    state = model.system.start(["b"])
    chances = model.action_probabilities(state)
    assert set(chances) == {Action("NT", "X"), Action("NT", "Y")}
    assert "NT(X)" in viz.draw_state(state, "NT(Y)", probabilities=chances).svg
    viz.TransitionStepper(model.system, TREES[1], probabilities=model.action_probabilities)


def test_q_sums_to_one_over_the_trees_of_a_sentence():
    trees = all_trees(("a", "b"), 3)
    assert len(set(trees)) == len(trees) > 100
    assert sum(probabilities(make("discriminative"), trees).values()) == pytest.approx(1)


def test_p_sums_to_one_over_short_sentences_and_the_starts_of_longer_ones():
    model = make("generative", max_open=2)
    words = ["a", "b", "<unk>"]
    short = [tree for word in words for tree in all_trees((word,), 2)]
    longer = sum(math.exp(slow_beam(model, pair, 99, 99)[0][-1]) for pair in product(words, repeat=2))
    assert sum(probabilities(model, short).values()) + longer == pytest.approx(1)


def slow_beam(model, words, beam, word_beam):
    """The beam's log-probability after each word, and its last hypotheses. Nothing is batched or cut short."""
    system, masses = model.system, []
    kept = [(0.0, system.start(words))]
    for word in words:
        active, found = kept, []
        while active:
            going = []
            for score, state in active:
                for action, chance in model.action_probabilities(state).items():
                    if action.move in system.legal(state) and (action.move != "GEN" or action.label == word):
                        successor = (score + math.log(chance), system.apply(state, action))
                        (found if action.move == "GEN" else going).append(successor)
            active = sorted(going, key=lambda pair: -pair[0])[:beam]
        kept = sorted(found, key=lambda pair: -pair[0])[:word_beam]
        masses.append(np.logaddexp.reduce([score for score, _ in kept]))
    return masses, [system.result(list(closed(state))[-1]) for _, state in kept]


def closed(state):
    while state.depth:
        yield (state := state.reduce())


@each_composition
def test_a_wide_beam_finds_every_tree_and_the_exact_probability(composition):
    model, sentences = make("generative", composition, max_open=2), [("a", "zebra", "b"), ("b",), ("b", "a")]
    for words, result in zip(sentences, models.word_beam_search(model, sentences, beam=250, word_beam=250)):
        exact = probabilities(model, all_trees(words, 2))
        assert {tree: math.exp(score) for tree, score in result.parses} == pytest.approx(
            exact, rel=1e-6, abs=0
        )
        assert result.parses[0].tree == max(exact, key=exact.get)
        assert result.log_prob == pytest.approx(math.log(sum(exact.values())))


@pytest.mark.parametrize(("beam", "word_beam"), [(1, 1), (4, 2), (2, 5)])
def test_a_narrow_beam_equals_its_slow_twin_and_bounds_the_probability(beam, word_beam):
    model, sentences = make("generative"), [("a", "b", "zebra", "a"), ("b", "a"), ("a",)]
    results = models.word_beam_search(model, sentences, beam=beam, word_beam=word_beam)
    for words, result in zip(sentences, results):
        masses, trees = slow_beam(model, words, beam, word_beam)
        assert {parse.tree for parse in result.parses} == set(trees)
        assert result.log_prob == pytest.approx(model.log_prob(trees).logsumexp(0).item())
        assert -np.cumsum(result.surprisals) * math.log(2) == pytest.approx([*masses, result.log_prob])
    assert results[1].log_prob < model.log_prob(all_trees(sentences[1], 3)).logsumexp(0)


def assert_drawn_from(draws, exact, count):
    seen = Counter(draw.tree for draw in draws)
    assert all(math.exp(score) == pytest.approx(exact[tree]) for tree, score in draws)
    for tree, chance in exact.items():
        assert abs(seen[tree] - count * chance) < 4 * math.sqrt(count * chance) + 1


def test_sentences_are_drawn_from_p_and_long_ones_left_out():
    model = make("generative", max_open=2)
    sentences = [words for n in (1, 2) for words in product(["a", "b", "<unk>"], repeat=n)]
    exact = probabilities(model, [tree for words in sentences for tree in all_trees(words, 2)])
    draws = models.sample_sentences(model, 3_000, max_words=2)
    assert_drawn_from(draws, exact, 3_000)
    assert 300 < len(draws) == pytest.approx(3_000 * sum(exact.values()), abs=100)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
def test_parses_are_drawn_from_q_at_its_temperature(temperature):
    model, sentences = make("discriminative", max_open=2), [("a", "b"), ("zebra",), ("b", "b")]
    flattened = copy.deepcopy(model)
    for weight in flattened.choose[-1].parameters():
        weight.data /= temperature
    for words, draws in zip(sentences, models.sample_parses(model, sentences, 700, temperature=temperature)):
        assert len(draws) == 700
        assert_drawn_from(draws, probabilities(flattened, all_trees(words, 2)), 700)


def test_importance_sampling_reaches_the_enumerated_probability():
    p, q, words = make("generative", max_open=2), make("discriminative", max_open=2), ("a", "b")
    trees, log_q = zip(*models.sample_parses(q, [words], 2_000, temperature=3)[0])
    joint = probabilities(p, all_trees(words, 2))
    estimate = np.mean([joint[tree] / math.exp(score) for tree, score in zip(trees, log_q)])
    assert estimate == pytest.approx(sum(joint.values()), rel=0.15)


@each_composition
def test_greedy_parsing_takes_the_likeliest_action_at_each_state(composition):
    model, sentences = make("discriminative", composition), [tree.leaves() for tree in TREES]
    for words, (tree, score) in zip(sentences, models.greedy_parse(model, sentences), strict=True):
        state = model.system.start(words)
        while chances := model.action_probabilities(state):
            state = model.system.apply(state, max(chances, key=chances.get))
        assert tree == model.system.result(state) and score == pytest.approx(
            slow_log_prob(model, tree).item()
        )


def everything(p, q):
    """Numbers from each way of using the models, apart from random ones."""
    loss = -(p.log_prob(TREES) + q.log_prob(TREES)).sum()
    loss.backward()
    assert models.sample_sentences(p, 50, max_words=5) and models.sample_parses(q, [["a", "b"]], 2)
    return [
        loss.item(),
        models.word_beam_search(p, [["a", "b"]], beam=4)[0].log_prob,
        models.greedy_parse(q, [["a", "b"]])[0].log_prob,
        *p.action_probabilities(p.system.apply(p.system.start(), "NT(X)")).values(),
        *q.action_probabilities(q.system.start(["a"])).values(),
    ]


def test_every_tensor_is_made_on_the_models_device():
    p, q = map(make, KINDS)
    expected = everything(p, q)
    with torch.device("meta"):
        assert everything(p, q) == expected


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    p, q = (make(kind).train() for kind in KINDS)  # cuDNN has no backward pass in evaluation mode
    p.dropout.p = q.dropout.p = 0.0
    expected = everything(p, q)
    assert everything(p.cuda(), q.cuda()) == pytest.approx(expected)


def test_decoders_turn_dropout_off_and_back_on():
    p, q = map(make, KINDS)
    expected = everything(p, q)
    during_training = everything(p.train(), q.train())
    assert during_training[0] != expected[0] and during_training[1:] == expected[1:]
    assert p.dropout.training and q.dropout.training


def test_both_models_learn_to_parse_and_resume_from_a_checkpoint(tmp_path):
    trees = [split_tags(tree)[0] for tree in data.sample_english(200, embedding=0)]
    vocabulary = data.Vocabulary(tree.leaves() for tree in trees)
    labels = {node.label for tree in trees for node in tree.subtrees()}
    batches = [(trees[start : start + 10],) for start in range(20, 200, 10)]

    def fit(kind):
        return training.fit(
            lambda: KINDS[kind](
                vocabulary, labels, models.BidirectionalComposition(24), size=24, dropout=0.0
            ),
            batches,
            lambda model, batch: -model.log_prob(batch).mean(),
            training.Settings(70, lr=3e-2),
            checkpoints=tmp_path,
        )

    gold, sentences = trees[:20], [tree.leaves() for tree in trees[:20]]
    beam = [
        result.parses[0].tree
        for result in models.word_beam_search(fit("generative").model, sentences, beam=20)
    ]
    greedy = [parse.tree for parse in models.greedy_parse(fit("discriminative").model, sentences)]
    for parses in (beam, greedy):
        assert bracket_score(gold, parses, BracketRules(tagged=False)).f1 > 70
    assert fit("generative").restored == 70


BAD = {
    "unknown-label": (lambda p, q: p.log_prob([Tree.from_string("(X (NN a))")]), "label 'NN'.*split_tags"),
    "too-deep": (lambda p, q: q.log_prob([Tree.from_string("(X (X (X (X a))))")]), "max_open is 3"),
    "no-trees": (lambda p, q: p.log_prob([]), "no trees"),
    "one-tree": (lambda p, q: p.log_prob(TREES[0]), "in a list"),
    "one-sentence": (lambda p, q: models.word_beam_search(p, ["a", "b"]), "in a list"),
    "no-words": (lambda p, q: models.word_beam_search(p, [[]]), "at least one word"),
    "no-words-for-q": (lambda p, q: models.greedy_parse(q, [[]]), "at least one word"),
    "no-beam": (lambda p, q: models.word_beam_search(p, [["a"]], beam=0), "beam must be"),
    "frozen": (lambda p, q: models.sample_parses(q, [["a"]], 1, temperature=0), "temperature"),
    "q-for-p": (lambda p, q: models.sample_sentences(q, 1), "needs a GenerativeRNNG"),
    "p-for-q": (lambda p, q: models.greedy_parse(p, [["a"]]), "needs a DiscriminativeRNNG"),
    "a-class": (lambda p, q: models.GenerativeRNNG(VOCABULARY, ["X"], Mean), "not its class"),
    "no-labels": (lambda p, q: models.GenerativeRNNG(VOCABULARY, [], None), "phrase label"),
    "other-size": (
        lambda p, q: models.GenerativeRNNG(VOCABULARY, ["Y"], p.composition).log_prob(TREES[1:2]),
        "128",
    ),
    "illegal": (lambda p, q: models.Hypotheses.start(p, [[]]).step([Action("REDUCE")]), "not legal"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_refused_with_its_cause(case):
    call, cause = BAD[case]
    with pytest.raises((InputError, TypeError), match=cause):
        call(*map(make, KINDS))


def test_no_sentences_have_no_parses():
    p, q = map(make, KINDS)
    assert (
        models.word_beam_search(p, []) == models.greedy_parse(q, []) == models.sample_parses(q, [], 3) == []
    )
