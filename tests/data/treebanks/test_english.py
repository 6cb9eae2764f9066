"""The built-in English grammar."""

from nslab import data
from nslab.data.treebanks.english import ANIMATE


def test_english_verbs_agree_with_their_subjects():
    def plural(phrase):
        head = phrase.children[0] if phrase.children[0].label == "NP" else phrase
        assert head.leaves()[-1] in [forms[head.children[-1].label == "NNS"] for forms in ANIMATE]
        return head.children[-1].label == "NNS"

    pairs = []
    for node in (node for tree in data.sample_english(400) for node in tree.subtrees()):
        if node.label == "S" and node.children[0].label == "NP":
            pairs.append((node.children[0], node.children[1]))
        elif node.label == "NP" and node.children[-1].label == "SBAR":
            first = node.children[-1].children[1].children[0]
            pairs += [(node, first)] if first.label == "VP" else []
    assert len(pairs) > 500
    assert all(verb.children[0].label == ("VBP" if plural(noun) else "VBZ") for noun, verb in pairs)


def test_english_has_negation_and_both_attachments():
    trees = data.sample_english(500, seed=1)
    rules = {
        (node.label, *(getattr(child, "label", child) for child in node.children))
        for tree in trees
        for node in tree.subtrees()
    }
    assert {("VP", "VBZ", "NP", "PP"), ("NP", "NP", "PP"), ("NP", "NP", "SBAR"), ("RB", "not")} <= rules
    assert trees == data.sample_english(500, seed=1) != data.sample_english(500, seed=2)
    assert not any("that" in tree.leaves() for tree in data.sample_english(100, embedding=0))
