"""Symbolic structures, drawn as SVG."""
