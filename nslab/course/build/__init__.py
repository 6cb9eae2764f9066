"""From sources to the notebooks that students open, with their stored runs."""
