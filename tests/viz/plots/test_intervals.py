"""Means over seeds, and their intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nslab import viz
from nslab.errors import InputError

TABLE = pd.DataFrame(
    {"size": [8, 8, 8, 2, 2, 4], "model": list("aaaaa") + ["$b$"], "score": [1, 2, 6, 3, np.nan, 5]}
)


def test_intervals_are_students():
    found = viz.mean_intervals(TABLE, "size", "score")
    assert found.runs.tolist() == [3, 1, 1] and found.low.isna().tolist() == [False, True, True]
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert found.loc[8, ["low", "high"]].tolist() == pytest.approx(list(expected))


def test_the_plot_shows_means_intervals_and_runs():
    ax = viz.plot_intervals(TABLE, "size", "score", log=True)
    line, _, (bars,) = ax.containers[0]
    assert np.allclose(line.get_xydata(), [[2, 3], [4, 5], [8, 3]])
    assert bars.get_segments()[2][1, 1] == pytest.approx(viz.mean_intervals(TABLE, "size", "score").high[8])
    ax = viz.plot_intervals(TABLE, "model", "score", by="size")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "$b$"] and len(ax.containers) == 3
    with pytest.raises(InputError, match="no column 'accuracy'"):
        viz.plot_intervals(TABLE, "size", "accuracy")
