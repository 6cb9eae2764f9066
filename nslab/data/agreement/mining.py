"""Finding examples of agreement in a dependency treebank."""

from collections.abc import Iterable, Iterator, Sequence

from nslab.data.agreement.examples import Agreement
from nslab.data.agreement.verb_forms import differ_in_number, other_form
from nslab.errors import InputError
from nslab.structures import DependencyTree

_NOUN_IS_PLURAL = {"NN": False, "NNP": False, "NNS": True, "NNPS": True}
_SUBJECT_LABELS = ("nsubj", "nsubj:pass")
_AUXILIARY_LABELS = ("aux", "aux:pass", "cop")


def mine_agreement(trees: Iterable[DependencyTree]) -> list[Agreement]:
    """Each present-tense verb in English trees whose subject is an earlier noun of the same number.

    The trees need Universal Dependencies labels, and Penn Treebank tags as `xpos`. Words are lower-cased.
    Subjects joined by "and" and verbs such as "'s" are passed over, and attractors are not counted.
    """
    examples: list[Agreement] = []
    for number, tree in enumerate(trees, start=1):
        if tree.xpos is None:
            raise InputError(f"tree {number} has no `xpos`; mining needs Penn Treebank tags, such as NNS")
        examples += _examples_in(tree, tree.xpos)
    return examples


def _examples_in(tree: DependencyTree, tags: Sequence[str]) -> Iterator[Agreement]:
    """Positions in a tree count from 1, and in an example from 0."""
    words = tuple(word.lower() for word in tree.words)
    arcs = tree.arcs()
    for head, noun, label in arcs:
        if label not in _SUBJECT_LABELS or tags[noun - 1] not in _NOUN_IS_PLURAL:
            continue
        if any(arc.head == noun and arc.label == "conj" for arc in arcs):
            continue
        # In "the keys have been lost" and "the keys are here", the head is not the word that agrees.
        auxiliaries = [arc.dependent for arc in arcs if arc.head == head and arc.label in _AUXILIARY_LABELS]
        verb = min(auxiliaries, default=head)
        plural = _NOUN_IS_PLURAL[tags[noun - 1]]
        agreeing_tag = "VBP" if plural else "VBZ"
        if verb <= noun or tags[verb - 1] != agreeing_tag:
            continue
        right = words[verb - 1]
        wrong = other_form(right, plural)
        if right.isalpha() and wrong and differ_in_number(right, wrong):
            yield Agreement(words, verb - 1, wrong, subject=noun - 1)
