"""The API reference: a page for each module that a program may import."""

PACKAGES = (
    "structures",
    "transitions",
    "symbolic",
    "symbolic.ccg",
    "symbolic.flashfill",
    "data",
    "data.agreement",
    "kernels",
    "models",
    "training",
    "viz",
    "lab",
)
"""Each page has what the package lists in `__all__`."""

MODULES = (
    "symbolic.geobase",
    "symbolic.reader",
    "symbolic.unification",
    "data.cache",
    "data.clutrr",
    "data.geography",
    "data.geoquery",
    "data.hub",
    "data.kinship",
    "data.olmpics",
    "data.registry",
    "data.town_history",
    "data.word_vectors",
    "models.recurrent",
    "models.transformer",
    "models.word_softmax",
    "viz.proofs",
    "errors",
)
"""Those whose own paths the docs or notebooks show. Each page has what the module defines."""


def reference_pages() -> dict[str, str]:
    """Each page's reStructuredText, by its place on the site."""
    names = sorted(PACKAGES + MODULES)
    return {f"api/{name}.rst": _page(f"nslab.{name}") for name in names}


def _page(module: str) -> str:
    underline = "=" * len(module)
    return f"{module}\n{underline}\n\n.. automodule:: {module}\n   :members:\n   :undoc-members:\n"
