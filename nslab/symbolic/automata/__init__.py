"""Finite automata, and the regular languages that the labs learn."""
