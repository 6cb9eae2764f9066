"""Every notebook that is asked for gets a job, and a result of its own."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.course.folder import caseless
from nslab.course.run.choosing import choose
from nslab.course.run.options import Options
from nslab.errors import InputError
from tests.support.classroom import make_course
from tests.support.notebooks import write_notebook

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs files whose names differ only in case")


def names(*arguments, **options):
    return [job.name for job in choose(arguments, Options(**options))]


@pytest.mark.parametrize(
    "files, expected",
    [
        (["ada/one", "ben/two"], ["one", "two"]),
        (["ada/hw", "ben/hw"], ["ada-hw", "ben-hw"]),
        (["ada/HW", "ben/hw"], ["ada-HW", "ben-hw"]),
        (["ada/week/hw", "ben/week/hw"], ["ada-week-hw", "ben-week-hw"]),
        (["ada/hw", "ben/hw", "ada-hw", "ada-hw-2"], ["ada-hw-3", "ben-hw", "ada-hw", "ada-hw-2"]),
        (["ada/v1.2", "ada/v1.3"], ["v1.2", "v1.3"]),
        pytest.param(["HW", "hw"], ["HW", "hw-2"], marks=linux),
        pytest.param(["caf\u00e9", "cafe\u0301"], ["caf\u00e9", "cafe\u0301-2"], marks=linux),
    ],
)
def test_names_tell_files_apart(files, expected):
    paths = [str(write_notebook(f"{file}.ipynb")) for file in files]
    assert names(*paths) == expected


FOLDERS = st.sampled_from(["", "a/", "A/", "a/b/", "a-b/", "b/", "runs/"])
STEMS = st.sampled_from(["hw", "HW", "hw-2", "a-hw", "b-hw", "runs-hw"])


@linux
@given(st.lists(st.tuples(FOLDERS, STEMS), min_size=1, max_size=8, unique=True))
def test_no_result_is_another_s_or_an_input(places):
    with tempfile.TemporaryDirectory() as root:
        paths = [write_notebook(Path(root, f"{folder}{stem}.ipynb")) for folder, stem in places]
        out = Path(root, "runs")
        jobs = choose([str(path) for path in paths], Options(out=out))
    results = [out / f"{job.name}.ipynb" for job in jobs]
    assert [job.path for job in jobs] == paths
    assert len({caseless(result.name) for result in results}) == len(paths)
    assert not set(results) & set(paths)


def test_a_file_named_twice_runs_once():
    path = write_notebook("ada/hw.ipynb")
    assert names("ada/hw.ipynb", "./ada/../ada/hw.ipynb", str(path.resolve())) == ["hw"]


def test_a_lab_keeps_its_name_beside_a_file_that_has_it_too(course):
    write_notebook("mine/01a_tiny.ipynb")
    assert names("01a", "mine/01a_tiny.ipynb") == ["mine-01a_tiny", "01a_tiny"]


def test_the_input_is_never_the_output():
    write_notebook("runs/hw.ipynb")
    assert names("runs/hw.ipynb") == ["hw-2"]
    assert names("runs/hw.ipynb", out=Path("runs").resolve()) == ["hw-2"]
    os.link("runs/hw.ipynb", "hw.ipynb")
    assert names("hw.ipynb") == ["hw-2"]


@pytest.mark.parametrize("path", ["01a_tiny.ipynb", "01.ipynb", "mine/01a", "./01a", "01a_tiny.IPYNB"])
def test_a_missing_path_is_not_taken_for_a_prefix(course, path):
    with pytest.raises(InputError, match="does not exist"):
        names(path)


def test_a_folder_is_not_taken_for_a_prefix(course):
    with pytest.raises(InputError, match="is a folder"):
        names("solutions/")


def test_storing_all_says_that_it_leaves_out_the_assignments(course, capsys):
    make_course(Path())
    assert names("all", store=True) == ["01a_tiny"]
    assert "assignments are left out" in capsys.readouterr().out
    with pytest.raises(InputError, match="a09_tiny is an assignment"):
        names("all", "a09", store=True)


def test_storing_all_of_no_labs_is_no_success():
    make_course(Path())
    with pytest.raises(InputError, match="a09_tiny is an assignment"):
        names("all", store=True)
