"""Sentences with their trees or derivations, and the grammars that stand in for them."""
