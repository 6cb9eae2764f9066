"""Executing notebooks, and rehearsing their tests."""
