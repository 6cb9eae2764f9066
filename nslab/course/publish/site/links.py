"""Links between the course's Markdown files, as they must be on the website."""

import posixpath
import re
from collections.abc import Collection
from urllib.parse import unquote

FRONT_PAGE = "index.md"
"""The README's place on the site."""

_CODE_OR_RELATIVE_LINK = re.compile(
    r"""
    ```.*?``` | `[^`\n]*`  # code, in which nothing is a link
    | (?<!!) \[ (?P<words> [^\[\]]* ) \]  # a picture begins with !
      \( (?P<path> [^():\#\s]+ ) (?P<anchor> \#[^()\s]* | ) \)
    """,
    re.DOTALL | re.VERBOSE,
)


def without_dead_links(text: str, place: str, published: Collection[str]) -> str:
    """A link to a file that is not on the site, such as a later week or a source, keeps only its words."""

    def mended(match: re.Match[str]) -> str:
        words, path, anchor = match.group("words", "path", "anchor")
        if path is None:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(place), unquote(path)))
        if target == "README.md":
            front_page = posixpath.join(posixpath.dirname(path), FRONT_PAGE)
            return f"[{words}]({front_page}{anchor})"
        return match[0] if target in published else words

    return _CODE_OR_RELATIVE_LINK.sub(mended, text)
