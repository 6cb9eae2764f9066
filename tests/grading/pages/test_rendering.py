"""Markdown, mathematics and outputs as HTML."""

import random
import re

import pytest

from nslab.grading.answers.blocks import block
from nslab.grading.reports.rendering import block_html, markdown_html
from tests.grading.pages.marking import soup_of, words_in


@pytest.mark.parametrize(
    "text, formulas",
    [
        ("$s(y^*) > s(z^*)$", ["s(y∗)>s(z∗)"]),
        ("$a_1$ and $ b_2 $", ["a1", "b2"]),
        ("So\n$$\na\n- b\n=\nc\n$$\nholds.", ["a−b=c"]),
        ("| p | q |\n|---|---|\n| $P(a|b)$ | $c$ |", ["P(a|b)", "c"]),
        ("\\begin{align*}\na &= b \\\\\nc &= d\n\\end{align*}", ["a=bc=d"]),
        (r"\( x \) and \[ y \] and \\(z\\)", ["x", "y", "z"]),
        ("<center>$x$</center>", ["x"]),
        ("$50% + 1$", ["50%+1"]),
        (r"$5 or $10, \$a\$, `$b$` and \[S x\]", []),
        ("```\n$a$\n```\n\n    $b$", []),
    ],
)
def test_formulas_are_typeset(text, formulas):
    assert [math.get_text() for math in soup_of(markdown_html(text))("math")] == formulas


@pytest.mark.parametrize(
    "text",
    [
        "The <unk> after <s> and before </s> is a <mask>.",
        "If a<b and c>d, then <!-- so --> it is.",
        "<script>alert(1)</script> <style> <textarea> and the rest",
        r"$\nosuchcommand{a_1 * b_2 * c}$",
        r"$\def\a{x}\a$",
        "$$" + "{" * 2400 + "}" * 2400 + "$$",
        "*word* " * 20_000 + "end",
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_typeset_is_shown_as_typed(text):
    assert words_in(soup_of(markdown_html(text))) == text


def test_a_deep_tree_written_as_a_list_keeps_its_leaf():
    assert "node 29" in markdown_html("\n".join(f"{'  ' * depth}- node {depth}" for depth in range(30)))


def test_a_placeholder_spelled_in_a_link_does_no_harm():
    assert "end" in markdown_html("<http://example.invalid/%EF%B7%907%EF%B7%91> end")


def test_a_formula_in_code_is_put_back_as_typed():
    assert soup_of(markdown_html("    $a<b$")).code.get_text() == "$a<b$\n"


def test_a_picture_that_cannot_be_shown_is_named():
    text = "![a](plot.png) <img src='https://example.invalid/b.png'> ![c](attachment:c) end"
    shown = soup_of(block_html(block("markdown", text) | {"attachments": {"c": "SUkqAA=="}}))
    assert not shown("img") and len(shown("mark")) == 3
    assert all(
        part in words_in(shown) for part in ["plot.png", "example.invalid/b.png", "cannot show", "end"]
    )


def test_an_output_keeps_its_table_and_drawing():
    html = "<style>td {}</style><table><tr><td>0.93</td></tr></table><svg><circle r='5'/></svg>"
    shown = soup_of(block_html(block("html", html)))
    assert words_in(shown) == "0.93" and shown.td and shown.img["src"].startswith("data:image/svg+xml")
    assert "interactive" in block_html(block("html", "<div id='plot'></div><script>draw()</script>"))


def test_no_mixture_of_markup_gives_script_or_a_fetch():
    pieces = [
        *("$", "$$", "`", "\n\n", "\n", "    ", '"', "'", "<", ">", "![", "[", "](", ")", "|", "\\text{", "}", "x"),
        *("<img src=x onerror=go()>", "<img alt=", "<a href=", "javascript:go()", "data:text/html,x", "../x"),
        *("<math>", "<mtext>", "<svg>", "</svg>", "<table>", "<style>", "<script>", "<!--", " onclick=go() "),
        *("<p style='background:url(x)'>", "<p style='background:u\\72l(x)'>", "&#xFDD0;", "\ufdd0", "3\ufdd1"),
    ]  # fmt: skip
    rng = random.Random(0)
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(2, 12)))
        for tag in soup_of(block_html(block(rng.choice(["markdown", "html"]), text)))(True):
            assert tag.name not in ("script", "style", "svg"), text
            assert not any(name.startswith("on") for name in tag.attrs), text
            assert tag.get("src", "data:image/").startswith("data:image/"), text
            assert re.match("https?://|mailto:", tag.get("href", "http://")), text
            assert "(" not in tag.get("style", ""), text
