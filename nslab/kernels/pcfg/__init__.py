"""Grammar charts: the inside algorithm and the best parse, for a grammar whose rules are all binary.

Symbols 0 to N - 1 are nonterminals, which cover two words or more. Symbols N to N + T - 1 are preterminals,
which cover one. This is the form of Kim, Dyer and Rush (2019), "Compound probabilistic context-free grammars
for grammar induction". Scores need not be normalised, so the same chart serves a CRF.
"""
