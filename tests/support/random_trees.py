"""Hypothesis strategies for phrase-structure trees whose labels and words need escaping."""

from hypothesis import strategies as st

from nslab.structures import Tree

tokens = st.text('abcXY-$<&"é猫', min_size=1, max_size=4)
trees = st.recursive(
    st.builds(Tree, tokens, st.lists(tokens, min_size=1, max_size=2)),
    lambda inner: st.builds(Tree, tokens, st.lists(inner | tokens, min_size=1, max_size=3)),
    max_leaves=12,
)

_labels = st.sampled_from(["S", "NP-SBJ", "", "TOP", "-NONE-", "@X", "A|B", "A+B", "A^", "%7C", "%"])
treebank_trees = st.recursive(
    st.builds(Tree, _labels, st.lists(st.just("w"), max_size=1)),
    lambda inner: st.builds(Tree, _labels, st.lists(inner | st.just("v"), min_size=1, max_size=5)),
    max_leaves=14,
)
"""With traces, wrappers, empty phrases, and the marks that binarizing uses."""
