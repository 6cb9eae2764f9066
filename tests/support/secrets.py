"""Text of the tiny assignment's source that no student may see."""

SECRETS = ("secret_", "math.prod(range", "adds_one", "by_recursion", "identity of multiplication")
