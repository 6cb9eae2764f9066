"""Running the user's code in other processes: for sweeps, for training side by side, and for scoring."""
