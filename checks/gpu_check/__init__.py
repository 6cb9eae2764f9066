"""The parts of `checks/gpu.py`."""
