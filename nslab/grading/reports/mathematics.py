"""TeX in prose, typeset as MathML, which a browser shows without script or network."""

import re

from markupsafe import Markup
from math_core import LatexError, LatexToMathML

MAX_NESTING_SIGNS = 400
"""The converter recurses in native code, where too deep a formula ends the process. This many fit 1 MB of stack."""

_ONE_PARAGRAPH = r"(?:\\[^\n]|\\?\n(?! *\n)|[^\\$\n`])"
FORMULA = re.compile(
    r"\$\$(?P<display>(?:[^$]|\$(?!\$)){1,5000}?)\$\$"
    rf"|\$(?P<inline>{_ONE_PARAGRAPH}{{1,2000}}+)\$(?!\d)"  # "$5 or $10" is money
    r"|(?P<environment>\\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}(?s:.{0,5000}?)\\end\{(?P=name)\})"
    r"|\\\\?\((?P<inline_bracketed>(?:(?!\\\().){1,2000}?)\\\\?\)"
    r"|\\\\?\[\s(?P<display_bracketed>(?s:(?!\\\[\s).){1,5000}?)\\\\?\]"  # "\[S x\]" is a bracketed tree
)

_NESTING_SIGN = re.compile(r"[{^_\\]")
_DEFINITION = re.compile(r"\\(?:[gex]?def|(?:future)?let|[a-z]*command)(?![a-zA-Z])")
_PERCENT = re.compile(r"(?<!\\)%")
_CONVERTER = LatexToMathML(
    macros={"mbox": r"\text{#1}", "tag": r"\qquad\text{(#1)}"}, allow_unreliable_rendering=True
)


def typeset(formula: re.Match[str]) -> Markup:
    """A match of `FORMULA`. One that cannot be typeset is shown as it was typed."""
    inline = formula["inline"] or formula["inline_bracketed"]
    tex = inline or formula["display"] or formula["display_bracketed"] or formula["environment"]
    as_typed = Markup("<code>{}</code>").format(formula[0])
    if len(_NESTING_SIGN.findall(tex)) > MAX_NESTING_SIGNS or _DEFINITION.search(tex):
        return as_typed
    tex = _PERCENT.sub(r"\\%", tex)  # as a comment, it would hide the rest of the line
    tex = re.sub(r"\\label\{[^{}]*\}", "", tex)
    try:
        return Markup(_CONVERTER.convert_with_local_state(tex, displaystyle=not inline))
    except LatexError:
        return as_typed
