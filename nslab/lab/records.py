"""The names that a notebook's outputs share with the tools that read them."""

PROFILES = ("smoke", "laptop", "full")
ORIGINS = ("real", "synthetic", "builtin")

FINDING_MIME = "application/vnd.nslab.finding+json"
SUMMARY_MIME = "application/vnd.nslab.summary+json"
FORMAT = 1

PASSED = "passed"
FAILED = "not passed yet"
NOT_ATTEMPTED = "not attempted"

GRADING = "NSLAB_GRADING"
"""An environment variable. While it is set, an assignment's experiments do not run, and checks are not timed."""


def solution_name(exercise: str) -> str:
    """The name under which a notebook defines an exercise's folded solution."""
    if exercise.isupper():
        return f"{exercise}_SOLUTION"
    return f"{exercise}Solution" if exercise[0].isupper() else f"{exercise}_solution"
