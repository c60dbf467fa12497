"""Each measure uses every run that has what it needs, and counts the rest."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.analysis import paired_differences, summarize

NAN, INF = np.nan, np.inf
COUNTS = ["n_ok", "n_failed", "n_excluded"]
NEEDS = {
    "mean_estimate": ["estimate"],
    "empirical_se": ["estimate"],
    "bias": ["estimate", "truth"],
    "median_error": ["estimate", "truth"],
    "rmse": ["estimate", "truth"],
    "model_se": ["se"],
    "model_se_error": ["estimate", "se"],
    "interval_width": ["estimate", "se"],
    "coverage": ["estimate", "se", "truth"],
    "miss_above": ["estimate", "se", "truth"],
    "power": ["p_value"],
    "loss": ["loss"],
}


def measures(options=None, **columns):
    return summarize(pd.DataFrame(columns), [], **options or {}).set_index("measure")


def row(found, measure):
    return found.loc[measure, ["value", "n_ok", "n_failed"]].tolist()


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 1000))
def test_a_measure_is_that_of_the_runs_that_have_its_inputs(seed):
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(rng.random((40, 4)), columns=["estimate", "se", "p_value", "loss"])
    runs = runs.assign(truth=0.5).mask(rng.random((40, 5)) < 0.2).assign(run_status="partial")
    found = summarize(runs, [], metrics="loss").set_index("measure")
    for name, inputs in NEEDS.items():
        whole = runs[inputs].dropna()
        alone = summarize(whole, [], metrics=whole.filter(["loss"]).columns).set_index("measure")
        numbers = ["value", "mcse", "n_ok"]
        assert found.loc[name, numbers].tolist() == pytest.approx(alone.loc[name, numbers].tolist())
        assert found.loc[name, "n_failed"] == 40 - len(whole)


@pytest.mark.parametrize(
    ("output", "bad", "measure"),
    [
        ("estimate", INF, "bias"),
        ("se", INF, "model_se"),
        ("se", -1, "coverage"),
        ("se_df", 0, "coverage"),
        ("se_df", NAN, "coverage"),
        ("p_value", 1.5, "power"),
        ("p_value", NAN, "power"),
    ],
)
def test_an_impossible_output_is_lost_only_where_it_is_needed(output, bad, measure):
    columns = {"estimate": [5.0, 6, 7], "se": [1.0] * 3, "se_df": [9.0] * 3, "p_value": [0.0] * 3}
    columns[output][0] = bad
    found = measures(**columns, truth=6.0)
    assert row(found, measure)[1:] == [2, 1]
    assert row(found, "model_se" if output == "estimate" else "bias")[1:] == [3, 0]


def test_unbounded_intervals_get_their_true_coverage():
    found = measures(lower=[0, -INF, -INF, 2, 0], upper=[INF, INF, 0.5, INF, 2], truth=1.0)
    assert row(found, "coverage") == [0.6, 5, 0]
    assert row(found, "miss_below") == row(found, "miss_above") == [0.2, 5, 0]
    assert row(found, "interval_width") == [INF, 5, 0]


@pytest.mark.parametrize(("limit", "coverage"), [("lower", 0.25), ("upper", 0.75)])
def test_one_limit_alone_is_a_one_sided_interval_and_wins_over_se(limit, coverage):
    found = measures(estimate=0.0, se=9.0, truth=0.0, **{limit: [-1, 1, 2, 3]})
    assert row(found, "coverage") == [coverage, 4, 0]


def test_swapped_limits_and_a_missing_one_of_two_are_lost():
    found = measures(
        estimate=0.0, se=9.0, truth=0.0, lower=[-1, 1, -1, NAN], upper=[1, -1, NAN, NAN]
    )
    assert row(found, "coverage") == [1, 1, 3]
    assert row(found, "bias") == [0, 4, 0]


def test_a_metric_that_is_always_nan_is_lost():
    found = measures({"metrics": ["loss"]}, estimate=[1.0, 2], loss=NAN)
    assert row(found, "loss")[1:] == [0, 2]
    assert found.loc["loss", "caution"] == "Lost 2 of 2 runs."


@pytest.mark.parametrize(("column", "measure"), [("loss", "loss"), ("se", "coverage")])
def test_given_columns_tell_a_lost_output_from_one_that_a_method_lacks(column, measure):
    runs = pd.DataFrame(
        {"method": list("aabb"), "estimate": 1.0, "truth": 0, "se": NAN, "loss": NAN}
    )
    runs[f"given:{column}"] = [True, False, False, False]
    found = summarize(runs, "method", metrics="loss").query("measure == @measure")
    assert found["n_failed"].tolist() == [2, 0]


@pytest.mark.parametrize("route", ["estimates", "estimates alone", "by", "no replicate"])
def test_an_estimand_that_some_runs_lack_is_lost_in_those(route):
    long = pd.DataFrame({"estimand": list("aaaab"), "replicate": [0, 1, 2, 3, 2], "estimate": 1.0})
    if route.startswith("estimates"):
        runs = pd.DataFrame({"replicate": range(4 if route == "estimates" else 0)})
        found = summarize(runs, [], estimates=long)
    else:
        found = summarize(long if route == "by" else long.drop(columns="replicate"), "estimand")
    found = found.query("measure == 'mean_estimate'")
    assert found[COUNTS].to_numpy().tolist() == [[4, 0, 0], [1, 3, 0]]


def excluded_study():
    runs = pd.DataFrame({"method": list("aaaabbbb"), "replicate": [0, 1, 2, 3] * 2})
    return runs.assign(
        loss=[100, 1, 2, 3, 5, 100, 5, NAN],
        run_excluded=[True, False, False, False, False, True, False, False],
    )


def test_excluded_runs_are_left_out_and_counted_apart():
    found = summarize(excluded_study(), "method", metrics="loss")
    assert found[["value", *COUNTS]].to_numpy().tolist() == [
        [2, 3, 0, 1],
        [0, 3, 0, 1],
        [5, 2, 1, 1],
        [3, 1, 1, 2],  # The mate of the reference's excluded run has not failed.
    ]
    assert paired_differences(excluded_study(), "loss")[COUNTS].to_numpy().tolist() == [[1, 1, 2]]


@pytest.mark.parametrize("rows", [8, 0])
def test_an_excluded_run_is_excluded_for_an_estimand_that_it_lacks(rows):
    runs = excluded_study().rename(columns={"loss": "estimate"})
    estimates = pd.concat([runs.assign(estimand="x"), runs[2:4].assign(estimand="y")])
    found = summarize(runs[:rows], "method", estimates=estimates)
    found = found.query("measure == 'mean_estimate' and estimand == 'y'")
    assert found[COUNTS].to_numpy().tolist() == [[2, 1, 1]]
