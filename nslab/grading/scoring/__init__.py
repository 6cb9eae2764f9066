"""Scoring code by the instructor's tests."""
