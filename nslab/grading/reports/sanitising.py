"""The one gate between HTML that a student wrote and a page: no script, no form, nothing fetched."""

import re

import nh3
from markupsafe import Markup

HTML_TAGS = {
    *("p", "div", "span", "br", "hr", "blockquote", "center", "details", "summary", "pre", "code", "kbd", "tt"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "figure", "figcaption", "img"),
    *("a", "b", "i", "u", "em", "strong", "del", "ins", "mark", "small", "sub", "sup", "font"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"),
}  # fmt: skip
"""Without `<s>`, which in this course starts a sentence."""

_MATHML_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mpadded", "mphantom", "mstyle", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mmultiscripts", "mprescripts", "mtable", "mtr", "mtd"),
}  # fmt: skip
_MATHML_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "notation", "columnspan"),
    *("form", "stretchy", "symmetric", "largeop", "movablelimits", "minsize", "maxsize", "accent", "accentunder"),
    *("lspace", "rspace", "width", "height", "depth", "voffset"),
}  # fmt: skip
_HTML_ATTRIBUTES = {
    "*": {"style"},
    "a": {"href"},
    "font": {"color"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_STYLE_PROPERTIES = {
    *("color", "background", "background-color", "font-weight", "font-style", "text-decoration", "white-space"),
    *("text-align", "justify-items", "width", "padding", "padding-left", "padding-right"),
    *("border", "border-top", "border-right", "border-bottom", "border-left"),
}  # fmt: skip
_FUNCTION_BUT_A_COLOUR = re.compile(r"(?<!rgb)(?<!rgba)(?<!hsl)\(|\\")


def sanitised(html: str) -> Markup:
    clean = nh3.clean(
        html,
        tags=HTML_TAGS | _MATHML_TAGS,
        clean_content_tags={"script", "style", "button"},
        attributes=_HTML_ATTRIBUTES | dict.fromkeys(_MATHML_TAGS, _MATHML_ATTRIBUTES),
        attribute_filter=_unless_it_fetches,
        filter_style_properties=_STYLE_PROPERTIES,
        url_schemes={"data", "http", "https", "mailto"},
        set_tag_attribute_values={"details": {"open": ""}},
    )
    return Markup(clean)


def _unless_it_fetches(tag: str, attribute: str, value: str) -> str | None:
    """A link may lead to the web, but not to a file in the marks folder or to a page of the student's making."""
    if attribute == "src" and not value.startswith("data:image/"):
        return None
    if attribute == "href" and not value.lower().startswith(("http://", "https://", "mailto:")):
        return None
    if attribute == "style" and _FUNCTION_BUT_A_COLOUR.search(value):
        return None
    return value
