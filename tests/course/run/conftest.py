import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_traces(monkeypatch):
    """For a `--store` that is bound to fail: its traces would take longer than the run."""
    monkeypatch.setattr("nslab.course.run.command.traces_to_store", lambda *_: {})
