"""A small English grammar, which stands in for a treebank when there is no network.

It has subject-verb agreement, subject and object relative clauses, negation, and prepositional phrases
that attach to the verb or to its object. Labels and tags are the Penn Treebank's.
"""

import random
from collections.abc import Sequence

from nslab.errors import InputError
from nslab.structures import Tree

# Each word has a singular and a plural form. A verb's plural is also its bare form.
Forms = tuple[str, str]


def _nouns(regular: str, **irregular: str) -> list[Forms]:
    return [(word, word + "s") for word in regular.split()] + list(irregular.items())


def _verbs(regular: str, **irregular: str) -> list[Forms]:
    return [(singular, bare) for bare, singular in _nouns(regular, **irregular)]


ANIMATE = _nouns(
    "cat dog bird farmer teacher doctor pilot singer student author horse guard",
    child="children",
    woman="women",
    man="men",
    mouse="mice",
)
INSTRUMENTS = _nouns("telescope camera lamp map stick key", brush="brushes")
PLACES = _nouns("garden river house table bridge cabinet", bench="benches")
TRANSITIVE = _verbs("see like follow help find greet admire chase", watch="watches", carry="carries")
INTRANSITIVE = _verbs("sleep laugh sing wait smile run swim", cry="cries")
ADJECTIVES = ["hungry", "old", "young", "small", "tall", "quiet", "happy", "clever"]
ADVERBS = ["loudly", "often", "today", "slowly"]
DETERMINERS = [("the", "the"), ("this", "these"), ("one", "some"), ("every", "many")]
PREPOSITIONS = {"with": INSTRUMENTS, "near": PLACES, "behind": PLACES}
MAX_EMBEDDING = 20


def sample_english(count: int, seed: int = 0, *, embedding: int = 2) -> list[Tree]:
    """Random sentences with their trees. Relative clauses nest at most `embedding` deep."""
    if count < 0 or not 0 <= embedding <= MAX_EMBEDDING:
        raise InputError(
            f"count must be 0 or more, and embedding 0 to {MAX_EMBEDDING}; got {count} and {embedding}"
        )
    speaker = _Speaker(seed)
    return [speaker.sentence(embedding) for _ in range(count)]


class _Speaker:
    """One method a phrase type. `room` is how many more relative clauses may nest inside it."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def word(self, tag: str, choices: Sequence[str]) -> Tree:
        return Tree(tag, [self.random.choice(choices)])

    def inflected(self, tag: str, choices: Sequence[Forms], plural: bool) -> Tree:
        return self.word(tag, [forms[plural] for forms in choices])

    def sentence(self, room: int) -> Tree:
        plural = self.chance(0.5)
        return Tree("S", [self.noun_phrase(plural, room), self.verb_phrase(plural, room), Tree(".", ["."])])

    def simple_noun_phrase(self, nouns: Sequence[Forms], plural: bool) -> Tree:
        adjective = [self.word("JJ", ADJECTIVES)] if self.chance(0.25) else []
        noun = self.inflected("NNS" if plural else "NN", nouns, plural)
        return Tree("NP", [self.inflected("DT", DETERMINERS, plural), *adjective, noun])

    def noun_phrase(self, plural: bool, room: int) -> Tree:
        head = self.simple_noun_phrase(ANIMATE, plural)
        if room and self.chance(0.2):
            return Tree("NP", [head, self.relative_clause(plural, room - 1)])
        if self.chance(0.2):
            return Tree("NP", [head, self.prepositional_phrase()])
        return head

    def prepositional_phrase(self) -> Tree:
        preposition = self.random.choice(list(PREPOSITIONS))
        complement = self.simple_noun_phrase(PREPOSITIONS[preposition], self.chance(0.5))
        return Tree("PP", [Tree("IN", [preposition]), complement])

    def relative_clause(self, plural: bool, room: int) -> Tree:
        if self.chance(0.5):  # the cat that sleeps
            clause = [self.verb_phrase(plural, room)]
        else:  # the cat that the dogs chase
            plural = self.chance(0.5)
            clause = [self.noun_phrase(plural, room), self.verb_phrase(plural, room, object_gap=True)]
        return Tree("SBAR", [Tree("WHNP", [Tree("WDT", ["that"])]), Tree("S", clause)])

    def verb_phrase(self, plural: bool, room: int, *, object_gap: bool = False) -> Tree:
        transitive = object_gap or self.chance(0.6)
        rest = []
        if transitive and not object_gap:
            rest.append(self.noun_phrase(self.chance(0.5), room))
        if self.chance(0.2):
            rest.append(self.prepositional_phrase())
        elif self.chance(0.1):
            rest.append(Tree("ADVP", [self.word("RB", ADVERBS)]))
        verbs = TRANSITIVE if transitive else INTRANSITIVE
        finite = "VBP" if plural else "VBZ"
        if self.chance(0.2):
            bare = Tree("VP", [self.inflected("VB", verbs, True), *rest])
            return Tree("VP", [self.inflected(finite, [("does", "do")], plural), Tree("RB", ["not"]), bare])
        return Tree("VP", [self.inflected(finite, verbs, plural), *rest])
