"""Charts for probabilistic context-free grammars."""
