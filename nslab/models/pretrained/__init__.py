"""Pretrained Transformers, and ways to question them."""
