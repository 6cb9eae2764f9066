"""The API reference: a page for each module that a program may import."""

PACKAGES = (
    "structures",
    "transitions",
    "symbolic",
    "symbolic.ccg",
    "symbolic.flashfill",
    "symbolic.funql",
    "data",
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
    "data.agreement",
    "data.cache",
    "data.clutrr",
    "data.geography",
    "data.geoquery",
    "data.hub",
    "data.kinship",
    "data.olmpics",
    "data.registry",
    "data.town_history",
    "data.word_problems",
    "data.word_vectors",
    "models.recurrent",
    "models.transformer",
    "models.word_softmax",
    "viz.proofs",
    "errors",
)
"""Those whose own paths the docs or notebooks show. Each page has what the module defines or exports."""

PARTLY_PUBLIC = {
    "files": ("checkpoint_folder",),
    "threads": ("using_idle_cores",),
}
"""Internal modules, each with the only names of it that a notebook shows."""

_EXPORTED_TWICE = ("nslab.data.agreement",)
"""Its names are also those of `nslab.data`, and Sphinx can index a name only once."""


def reference_pages() -> dict[str, str]:
    """Each page's reStructuredText, by its place on the site."""
    names = sorted(PACKAGES + MODULES)
    pages = {f"api/{name}.rst": _page(f"nslab.{name}") for name in names}
    for name, members in PARTLY_PUBLIC.items():
        pages[f"api/{name}.rst"] = _page(f"nslab.{name}", members)
    return dict(sorted(pages.items()))


def _page(module: str, only: tuple[str, ...] = ()) -> str:
    options = [f":members: {', '.join(only)}"] if only else [":members:", ":undoc-members:"]
    if module in _EXPORTED_TWICE:
        options.append(":no-index:")
    lines = [module, "=" * len(module), "", f".. automodule:: {module}"]
    lines += [f"   {option}" for option in options]
    return "\n".join(lines) + "\n"
