"""Has this changed? Checkpoints and kept sweeps both ask here, and in doubt the answer is yes.

A run is known by its `identity`, taken before it starts, and by the `files` that it reads while it goes.
"""
