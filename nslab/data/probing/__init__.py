"""Text for pretraining, and published tests of what a language model knows."""
