"""The built-in English grammar's sentences as Universal Dependencies would annotate them."""

from nslab.data.treebanks import english
from nslab.structures import DependencyTree, Tree

_UPOS = {"DT": "DET", "JJ": "ADJ", "NN": "NOUN", "NNS": "NOUN", "IN": "ADP", "WDT": "PRON", "RB": "ADV"}
_UPOS |= {"VB": "VERB", "VBP": "VERB", "VBZ": "VERB", ".": "PUNCT"}
_PRESENT = {"Mood": "Ind", "Person": "3", "Tense": "Pres", "VerbForm": "Fin"}
_FEATURES = {
    "NN": {"Number": "Sing"},
    "NNS": {"Number": "Plur"},
    "VB": {"VerbForm": "Inf"},
    "VBZ": dict(sorted({"Number": "Sing", **_PRESENT}.items())),
    "VBP": dict(sorted({"Number": "Plur", **_PRESENT}.items())),
    "WDT": {"PronType": "Rel"},
}
_NOUNS = english.ANIMATE + english.INSTRUMENTS + english.PLACES
_LEMMAS = {plural: singular for singular, plural in _NOUNS}
_LEMMAS |= dict(english.TRANSITIVE + english.INTRANSITIVE)
_LEMMAS |= {"does": "do", "these": "this"}

# A phrase's head is the first child to have the earliest of these labels. Content words head function words.
_HEADS = {
    "S": ["VP"],
    "VP": ["VP", "VB", "VBZ", "VBP"],
    "NP": ["NP", "NN", "NNS"],
    "PP": ["NP"],
    "SBAR": ["S"],
    "WHNP": ["WDT"],
    "ADVP": ["RB"],
}
_RELATIONS = {
    "S": {"NP": "nsubj", ".": "punct"},
    "VP": {"NP": "obj", "PP": "obl", "ADVP": "advmod", "RB": "advmod", "VBZ": "aux", "VBP": "aux"},
    "NP": {"DT": "det", "JJ": "amod", "PP": "nmod", "SBAR": "acl:relcl"},
    "PP": {"IN": "case"},
}


def english_dependencies(tree: Tree) -> DependencyTree:
    """Convert a tree of `sample_english`, by choosing the head of each of its phrases."""
    words = tree.leaves()
    xpos: list[str] = []
    heads = [0] * len(words)
    labels = ["root"] * len(words)
    finished: list[tuple[Tree, int]] = []  # phrases that await their parent, each with its head's index
    for _, node in tree.walk(bottom_up=True):
        if node.height == 1:
            finished.append((node, len(xpos)))
            xpos.append(node.label)
            continue
        children = finished[-len(node.children) :]
        del finished[-len(node.children) :]
        phrase, head = _head_child(node.label, children)
        for child, index in children:
            if index == head:
                continue
            heads[index] = head + 1
            if child.label == "WHNP":  # "that" stands for whichever of subject and object the clause lacks
                labels[index] = "nsubj" if len(phrase.children) == 1 else "obj"
            else:
                labels[index] = _RELATIONS[node.label][child.label]
        finished.append((node, head))
    tags = list(map(_universal_tag, words, labels, xpos))
    lemmas = [_LEMMAS.get(word, word) for word in words]
    features = [_FEATURES.get(tag, {}) for tag in xpos]
    return DependencyTree(words, heads, labels, tags=tags, xpos=xpos, lemmas=lemmas, features=features)


def _head_child(label: str, children: list[tuple[Tree, int]]) -> tuple[Tree, int]:
    for wanted in _HEADS[label]:
        for child, index in children:
            if child.label == wanted:
                return child, index
    raise ValueError(f"this {label} has no head, so it is not from `sample_english`")


def _universal_tag(word: str, label: str, penn_tag: str) -> str:
    if label == "aux":
        return "AUX"
    if word == "not":
        return "PART"
    return _UPOS[penn_tag]
