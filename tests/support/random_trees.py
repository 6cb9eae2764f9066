"""A Hypothesis strategy for phrase-structure trees whose labels and words need escaping."""

from hypothesis import strategies as st

from nslab.structures import Tree

tokens = st.text('abcXY-$<&"é猫', min_size=1, max_size=4)
trees = st.recursive(
    st.builds(Tree, tokens, st.lists(tokens, min_size=1, max_size=2)),
    lambda inner: st.builds(Tree, tokens, st.lists(inner | tokens, min_size=1, max_size=3)),
    max_leaves=12,
)
