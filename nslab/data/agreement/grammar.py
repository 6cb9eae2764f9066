"""A grammar in which the caller chooses what stands between a subject and its verb.

Only that verb is in the present tense, and the only determiner is "the", so nothing but the subject noun
reveals the verb's number. The subject need not be the first noun. Labels and tags are the Penn Treebank's.
"""

import random
from collections.abc import Sequence

from nslab.structures import Tree

MAX_BETWEEN = 100
"""The most nouns and fillers that a generated sentence may have between its subject and verb."""

_REGULAR = "cat dog bird horse farmer teacher doctor pilot singer student author guard"
NOUNS = [(noun, noun + "s") for noun in _REGULAR.split()] + [("child", "children"), ("woman", "women")]
ADJECTIVES = ["hungry", "old", "young", "small", "tall", "quiet"]
PREPOSITIONS = ["near", "behind", "beside", "with"]
PAST_TRANSITIVE = ["saw", "liked", "followed", "helped"]
PAST_INTRANSITIVE = ["slept", "laughed", "sang", "waited"]
COPULA = ("is", "are")
TRANSITIVE = [("sees", "see"), ("likes", "like"), ("has", "have")]
INTRANSITIVE = [("sleeps", "sleep"), ("laughs", "laugh"), ("waits", "wait")]


class Speaker:
    """One method a phrase type. A number is a boolean: True for plural."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def sentence(self, numbers: Sequence[bool], fillers: int) -> tuple[Tree, int, int, str]:
        """A tree, the positions of its subject noun and verb, and the verb's other form.

        `numbers` has the subject's number, then that of each noun between it and the verb.
        """
        subject = self.noun_phrase(numbers, fillers)
        predicate, wrong = self.predicate(numbers[0])
        stop = Tree(".", ["."])
        draw = self.random.random()
        if draw < 0.2:  # near the dogs , the cat sleeps
            opener = Tree("PP", [self.word("IN", PREPOSITIONS), self.any_noun_phrase()])
            tree = Tree("S", [opener, Tree(",", [","]), subject, predicate, stop])
        elif draw < 0.4:  # the dogs said the cat sleeps
            report = Tree("VP", [Tree("VBD", ["said"]), Tree("SBAR", [Tree("S", [subject, predicate])])])
            tree = Tree("S", [self.any_noun_phrase(), report, stop])
        else:
            tree = Tree("S", [subject, predicate, stop])
        verb = len(tree.leaves()) - 1 - len(predicate.leaves())  # the full stop comes after the predicate
        subject_tags = [node.label for node in subject.subtrees() if node.height == 1]
        subject_start = verb - len(subject_tags)
        subject_noun = subject_start + subject_tags.index("NNS" if numbers[0] else "NN")
        return tree, subject_noun, verb, wrong

    def word(self, tag: str, choices: Sequence[str]) -> Tree:
        return Tree(tag, [self.random.choice(choices)])

    def simple_noun_phrase(self, plural: bool) -> Tree:
        words = [Tree("DT", ["the"])]
        if self.random.random() < 0.25:
            words.append(self.word("JJ", ADJECTIVES))
        singular_noun, plural_noun = self.random.choice(NOUNS)
        words.append(Tree("NNS", [plural_noun]) if plural else Tree("NN", [singular_noun]))
        return Tree("NP", words)

    def any_noun_phrase(self) -> Tree:
        return self.simple_noun_phrase(self.random.random() < 0.5)

    def noun_phrase(self, numbers: Sequence[bool], fillers: int) -> Tree:
        """Each noun's phrase modifies the noun before it, and the fillers modify the last."""
        phrase = self.simple_noun_phrase(numbers[-1])
        if fillers:  # the cat that slept and laughed
            joined = [self.word("VBD", PAST_INTRANSITIVE)]
            for _ in range(fillers - 1):
                joined += [Tree("CC", ["and"]), self.word("VBD", PAST_INTRANSITIVE)]
            phrase = Tree("NP", [phrase, _relative_clause(Tree("VP", joined))])
        for plural in reversed(numbers[:-1]):
            phrase = Tree("NP", [self.simple_noun_phrase(plural), self.modifier(phrase)])
        return phrase

    def modifier(self, inner: Tree) -> Tree:
        draw = self.random.random()
        if draw < 0.6:  # near the dogs
            return Tree("PP", [self.word("IN", PREPOSITIONS), inner])
        verb = self.word("VBD", PAST_TRANSITIVE)
        if draw < 0.8:  # that saw the dogs
            return _relative_clause(Tree("VP", [verb, inner]))
        return _relative_clause(inner, Tree("VP", [verb]))  # that the dogs saw

    def predicate(self, plural: bool) -> tuple[Tree, str]:
        """A verb phrase, and its verb's form in the other number."""
        draw = self.random.random()
        if draw < 0.5:
            singular_verb, plural_verb = COPULA
            complements = [Tree("ADJP", [self.word("JJ", ADJECTIVES)])]
        elif draw < 0.75:
            singular_verb, plural_verb = self.random.choice(TRANSITIVE)
            complements = [self.any_noun_phrase()]
        else:
            singular_verb, plural_verb = self.random.choice(INTRANSITIVE)
            complements = []
        if plural:
            return Tree("VP", [Tree("VBP", [plural_verb]), *complements]), singular_verb
        return Tree("VP", [Tree("VBZ", [singular_verb]), *complements]), plural_verb


def _relative_clause(*clause: Tree) -> Tree:
    return Tree("SBAR", [Tree("WHNP", [Tree("WDT", ["that"])]), Tree("S", clause)])
