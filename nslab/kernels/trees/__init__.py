"""Folding a function over a batch of trees."""
