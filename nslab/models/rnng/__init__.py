"""Recurrent neural network grammars, and their decoders."""
