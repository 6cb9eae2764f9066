"""Measurements, plotted."""
