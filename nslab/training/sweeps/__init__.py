"""One experiment, run for every combination of settings and seeds."""
