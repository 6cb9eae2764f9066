"""The docs are true: their examples run and give the values shown, and their links lead somewhere."""

import ast
import io
import re
import shutil
import tokenize
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.classroom import grades_in, write_files
from tests.support.files import ROOT
from tests.support.real_data import require_model

PAGES = [
    path.relative_to(ROOT).as_posix() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
]
WHOLE_LAB = "docs/teaching/authoring.md#a-whole-lab"
WHOLE_ASSIGNMENT = "docs/teaching/authoring.md#a-whole-assignment"

each_page = pytest.mark.parametrize("page", PAGES)


def tokens_of(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))


def anchor_of(heading):
    """The anchor that GitHub and the website give a heading, from its inline token."""
    words = "".join(child.content for child in heading.children if child.type in ("text", "code_inline"))
    return re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")


def anchors_in(path):
    tokens = tokens_of(path)
    return {
        anchor_of(tokens[index + 1]) for index, token in enumerate(tokens) if token.type == "heading_open"
    }


def python_examples():
    """The Python under each `##` heading, joined into one program, by the heading's address."""
    programs = defaultdict(str)
    for page in PAGES:
        tokens = tokens_of(ROOT / page)
        section = page
        for index, token in enumerate(tokens):
            if token.type == "heading_open" and token.tag == "h2":
                section = f"{page}#{anchor_of(tokens[index + 1])}"
            elif token.type == "fence" and token.info == "python":
                programs[section] += token.content + "\n"
    return dict(programs)


EXAMPLES = python_examples()


def run_checking_values(program):
    """Run a program. A comment after a bare expression, on its line or alone on the next, must be its repr."""
    after_code = {}
    alone = {}
    for token in tokenize.generate_tokens(io.StringIO(program).readline):
        if token.type == tokenize.COMMENT:
            line, column = token.start
            comments = after_code if token.line[:column].strip() else alone
            comments[line] = token.string.removeprefix("#").strip()

    names = {"__name__": "__main__"}
    for statement in ast.parse(program).body:
        if not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), "<example>", "exec"), names)
            continue
        value = eval(compile(ast.Expression(statement.value), "<example>", "eval"), names)
        shown = after_code.get(statement.end_lineno, alone.get(statement.end_lineno + 1))
        if shown is not None:
            assert repr(value) == shown, ast.unparse(statement)


def example_case(section):
    slow_calls = ("training.", "kernels.span", "kernels.sparse", "load_pretrained")
    is_slow = any(call in EXAMPLES[section] for call in slow_calls)
    return pytest.param(section, marks=[pytest.mark.slow] if is_slow else [])


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "section", [example_case(section) for section in EXAMPLES if section not in (WHOLE_LAB, WHOLE_ASSIGNMENT)]
)
def test_an_example_runs_and_gives_the_values_shown(section, empty_folder):
    for model in re.findall(r'load_pretrained\("(.*?)"', EXAMPLES[section]):
        pytest.importorskip("transformers")
        require_model(model)
    run_checking_values(EXAMPLES[section])


@pytest.mark.parametrize("program", ["1 + 1  # 3", "1 + 1\n# 3", "sum([\n1, 1\n])  # 3", "'#' * 2  # '#'"])
def test_a_false_value_is_noticed(program):
    with pytest.raises(AssertionError):
        run_checking_values(program)


@pytest.mark.slow
def test_the_whole_lab_builds_rehearses_and_runs(nslab, empty_folder):
    write_files(Path(), {"solutions/labs/01a_trees.py": EXAMPLES[WHOLE_LAB].encode()})
    assert nslab("build")[0] == 0
    assert nslab("rehearse", "01a")[0] == 0
    status, printed = nslab("run", "01a", "--solved")
    assert status == 0 and "trees.count = 4862.0: holds" in printed


@pytest.mark.slow
def test_the_whole_assignment_builds_rehearses_and_grades(nslab, empty_folder):
    write_files(Path(), {"solutions/assignments/hw1.py": EXAMPLES[WHOLE_ASSIGNMENT].encode()})
    assert nslab("build")[0] == 0
    assert nslab("rehearse", "hw1")[0] == 0
    assert nslab("release", "key", "--solutions")[0] == 0
    shutil.copy("assignments/hw1.ipynb", "key/assignments/blank.ipynb")
    assert nslab("grade", "hw1", "key/assignments", "--out", "marks", "--workers", 1)[0] == 0
    scores = {student: row["score"] for student, row in grades_in(Path("marks")).items()}
    assert scores == {"blank": "0", "hw1": "3"}


@each_page
def test_every_code_block_names_a_known_language(page):
    """Python under any other label, or under none, would not be run."""
    blocks = [token for token in tokens_of(ROOT / page) if token.type in ("fence", "code_block")]
    assert [block.content for block in blocks if block.info not in ("python", "sh", "toml", "text")] == []


def links_in(path):
    for token in tokens_of(path):
        for child in token.children or []:
            if child.type == "link_open":
                yield child.attrs["href"]
            elif child.type == "image":
                yield child.attrs["src"]


def leads_somewhere(link, path):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = path.parent / unquote(address.path) if address.path else path
    if not target.exists():
        return False
    return not address.fragment or unquote(address.fragment) in anchors_in(target)


@each_page
def test_every_relative_link_leads_somewhere(page):
    path = ROOT / page
    assert [link for link in links_in(path) if not leads_somewhere(link, path)] == []


@each_page
def test_every_file_of_the_project_that_is_named_exists(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    named = re.findall(r"(?<![\w/])(?:nslab|tests|checks|benchmarks)/[\w/-]+\.\w+", text)
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_links_to_every_page():
    linked = {urlsplit(link).path for link in links_in(ROOT / "README.md")}
    assert set(PAGES) - linked == {"README.md"}


def test_the_architecture_page_names_every_folder_of_the_package_and_no_other():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    folders = {path.parent.relative_to(ROOT).as_posix() for path in (ROOT / "nslab").rglob("*.py")}
    assert set(re.findall(r"`(nslab[\w/]*)/`", text)) == folders
