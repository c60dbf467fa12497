import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import summarize, variance_split


def runs_of(values):
    """A row of values a data set, a column a start."""
    replicate, start = np.indices(np.shape(values)).reshape(2, -1)
    return pd.DataFrame({"replicate": replicate, "start": start, "loss": np.ravel(values)})


def test_the_components_are_those_of_the_analysis_of_variance():
    found = variance_split(runs_of([[0, 2], [3, 7], [8, 10]]), "loss")
    within, between = 4, (32 - 4) / 2  # The mean squares are 32 and 4.
    assert found["measure"].tolist() == ["variance_data", "variance_starts", "share_starts"]
    assert found["value"].tolist() == pytest.approx([between, within, 4 / 18])


def test_known_components_are_recovered_despite_failures_and_a_large_mean():
    rng = np.random.default_rng(0)
    values = 1e9 + rng.normal(0, 2, (5000, 1)) + rng.normal(0, 3, (5000, 3))
    values[rng.random(values.shape) < 0.3] = np.nan
    found = variance_split(runs_of(values), "loss")
    assert (abs(found["value"] - [4, 9, 9 / 13]) < 4 * found["mcse"]).all()


def test_one_data_set_gives_only_the_variance_of_the_starts():
    found = variance_split(runs_of([[1, 2, 3]]), "loss")
    np.testing.assert_array_equal(found["value"], [np.nan, 1, np.nan])
    assert found["mcse"].isna().all()


def test_one_start_gives_no_split():
    assert variance_split(runs_of([[1], [2], [4]]), "loss")["value"].isna().all()


def test_the_summary_splits_only_cells_with_several_starts():
    net, line = runs_of([[0, 2], [3, 7]]), runs_of([[1], [2]])
    runs = pd.concat([net.assign(method="net"), line.assign(method="line")])
    found = summarize(runs, "method", metrics="loss").query("measure == 'loss_variance_starts'")
    assert found[["method", "value"]].to_numpy().tolist() == [["net", 5]]
