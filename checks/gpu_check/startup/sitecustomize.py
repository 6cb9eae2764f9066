"""Python runs this as it starts, so a source's worker processes are watched too. It imports nothing heavy."""

from gpu_check import watching

watching.install()
