"""`checks/released.py`, on a made-up release that has nothing but docs and a library."""

import sys

import pytest
import released
from commands import call

SOUND_PAGE = """
```python
load_words = lambda language, data="auto": (language, data)
```
Prose between two examples.
```python
assert load_words("fi") == load_words("fi", "auto") == ("fi", "builtin")
```
```python
import math
raise OSError(load_words("fi", "real"))
```
"""
FILES = {
    "docs/sound.md": SOUND_PAGE,
    "docs/broken.md": "```python\nfrom nslab import only_in_the_release\n```\n",
    "nslab/__init__.py": "only_in_the_release = True\n",
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs the check in a repository whose library has since lost a name, and whose docs are gone."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    call("git", "init", cwd=tmp_path)
    call("git", "add", ".", cwd=tmp_path)
    call(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@invalid",
        "commit",
        "-m",
        "Release",
        cwd=tmp_path,
    )
    for name in FILES:
        (tmp_path / name).write_text("")
    monkeypatch.setattr(released, "ROOT", tmp_path)

    def run(*names):
        monkeypatch.setattr(sys, "argv", ["released.py", *names, "--commit", "HEAD"])
        released.main()

    return run


def test_a_pages_examples_run_in_order_on_builtin_data(check, capsys):
    check("docs/s")
    printed = capsys.readouterr().out
    assert "of number 3 only the imports" in printed and "ok: 1 runs from HEAD" in printed


def test_with_real_data_they_run_as_written(check, capsys):
    with pytest.raises(SystemExit, match="FAILED: docs/sound"):
        check("docs/s", "--data", "real")
    assert "AssertionError" in capsys.readouterr().out


def test_an_example_that_needs_the_old_library_fails_and_the_others_still_run(check, capsys):
    with pytest.raises(SystemExit, match=r"FAILED: docs/broken \(examples\)\. The other 1 ran"):
        check()
    assert "cannot import name 'only_in_the_release'" in capsys.readouterr().out


def test_a_prefix_that_chooses_nothing_fails(check):
    with pytest.raises(SystemExit, match="'99'"):
        check("99")
