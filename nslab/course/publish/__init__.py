"""Handing the course out: bundles, Colab notebooks and the website."""
