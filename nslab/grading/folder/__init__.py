"""A marks folder: what it remembers between runs, and how a run's outputs replace the last one's."""
