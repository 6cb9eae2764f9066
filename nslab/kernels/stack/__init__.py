"""Stack RNNs."""
