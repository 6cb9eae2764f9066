"""The tiny assignment, in a course that is the current folder."""

import pytest

from nslab.course.source.reading import read_source
from nslab.grading.spec import AssignmentSpec, Limits
from tests.support.classroom import make_course


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_course(tmp_path)


@pytest.fixture
def spec(source):
    return AssignmentSpec.of(read_source(source), 0, Limits())
