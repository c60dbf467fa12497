import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.analysis import summarize

NAN = np.nan


def measures(options=None, **columns):
    return summarize(pd.DataFrame(columns), [], **options or {}).set_index("measure")


def pair(found, measure):
    return pytest.approx(tuple(found.loc[measure, ["value", "mcse"]]), nan_ok=True)


def test_a_small_table_by_hand():
    found = measures(estimate=[1.0, 2, 3, 6], se=[1.0, 1, 1, 1], truth=2.0)
    sd = np.sqrt(14 / 3)
    assert pair(found, "bias") == (1, sd / 2)
    assert pair(found, "relative_bias") == (0.5, sd / 4)
    assert pair(found, "empirical_se") == (sd, sd / np.sqrt(6))
    assert pair(found, "mse") == (4.5, np.sqrt(59) / 2)
    assert pair(found, "rmse") == (np.sqrt(4.5), np.sqrt(59 / 4.5) / 4)
    assert pair(found, "model_se") == (1, 0)
    assert pair(found, "model_se_error") == (100 / sd - 100, 100 / sd / np.sqrt(6))
    assert pair(found, "coverage") == (0.75, np.sqrt(3) / 8)
    assert pair(found, "bias_eliminated_coverage") == (0.5, 0.25)
    assert pair(found, "power") == (0.75, np.sqrt(3) / 8)
    assert pair(found, "mean_estimate") == (3, sd / 2)
    assert found.loc["median_error", "value"] == 0.5
    assert pair(found, "interval_width") == (2 * 1.959964, 0)
    assert pair(found, "miss_below") == (0, 0)
    assert pair(found, "miss_above") == (0.25, np.sqrt(3) / 8)


def test_power_is_also_named_type_1_error_where_the_truth_is_the_null():
    runs = pd.DataFrame(
        {"cell": list("aabbcc"), "truth": [2, 2, 3, 3, 1, 3], "p_value": [0, 1] * 3}
    )
    found = summarize(runs, "cell", null=2)
    assert found[["cell", "measure", "value"]].to_numpy().tolist() == [
        ["a", "power", 0.5],
        ["a", "type_1_error", 0.5],
        ["b", "power", 0.5],
        ["c", "power", 0.5],
    ]


@pytest.mark.parametrize(
    ("extra", "coverage"),
    [
        ({}, 0.5),  # The normal's 1.96.
        ({"se_df": 5}, 0.75),  # 2.57
        ({"se_df": np.inf}, 0.5),
        ({"se_df": [5, 5, 100, 2]}, 0.75),
        ({"se_df": 5, "lower": [-1, 0, 1, 1], "upper": [-0.5, 2, 2, 2]}, 0.25),
    ],
)
def test_limits_come_before_t_and_t_before_the_normal(extra, coverage):
    found = measures(estimate=[0, 1.9, 2.5, 3], se=1.0, truth=0.0, **extra)
    assert found.loc["coverage", "value"] == coverage


def test_level_and_null_are_used():
    found = measures({"level": 0.8, "null": 2}, estimate=[0, 1.2, 1.4, 2], se=1.0, truth=0.0)
    assert found.loc[["coverage", "power"], "value"].tolist() == [0.5, 0.25]


def test_power_comes_from_the_p_value_if_there_is_one():
    found = measures({"level": 0.9}, estimate=9.0, se=1.0, p_value=[0.01, 0.1, 0.11, 0.9])
    assert found.loc["power", "value"] == 0.5


def test_a_varying_truth_is_subtracted():
    truth, error = np.array([10.0, -20, 30, 5]), np.array([-1.0, 0, 1, 4])
    varying = measures(estimate=truth + error, se=1.0, truth=truth)
    fixed = measures(estimate=error, se=1.0, truth=0.0)
    same = varying.index.drop(["mean_estimate", "relative_bias", "power"])
    pd.testing.assert_frame_equal(varying.loc[same], fixed.loc[same])


def test_relative_bias_is_undefined_where_a_truth_is_zero():
    assert pair(measures(estimate=[0.0, 2, 3], truth=[0.0, 1, 1]), "relative_bias") == (NAN, NAN)


def test_a_method_without_se_gets_the_measures_that_need_none():
    runs = pd.DataFrame({"method": list("aabb"), "estimate": [1, 2, 1, 4], "se": [1, 1, NAN, NAN]})
    found = summarize(runs.assign(truth=1), "method").query("method == 'b'").set_index("measure")
    undefined = {"model_se", "model_se_error", "coverage", "bias_eliminated_coverage", "power"}
    undefined |= {"interval_width", "miss_below", "miss_above"}
    assert set(found.index[found["value"].isna()]) == undefined
    assert not found["n_failed"].any()


def test_without_a_truth_there_is_no_bias():
    found = measures(estimate=[1.0, 2, 3], se=1.0)
    assert found.loc["empirical_se", "value"] == 1
    assert not {"bias", "mse", "coverage"} & set(found.index)


def test_a_constant_estimate_has_exactly_no_spread():
    found = measures(estimate=[0.1] * 7, se=1.0, truth=0.0)
    assert found.loc["empirical_se", ["value", "mcse"]].tolist() == [0, 0]
    assert pair(found, "model_se_error") == (NAN, NAN)


def test_one_data_set_has_no_mcse_however_many_starts():
    found = measures(estimate=[1.0, 2, 3], se=1.0, truth=1.0, replicate=0, start=[0, 1, 2])
    assert found.loc["bias", "value"] == 1
    assert found["mcse"].drop("data_sets").isna().all()


@given(st.integers(0, 1000), st.sampled_from([(1e9, 1), (0, 1e-9), (0, 1e9), (1e-9, 1e-12)]))
def test_location_and_scale_cost_no_accuracy(seed, units):
    shift, scale = units
    error = np.random.default_rng(seed).normal(size=50)
    plain = measures(estimate=error, se=1.0, truth=0.0)
    moved = measures(estimate=shift + scale * error, se=scale, truth=shift)
    for name, power in {"bias": 1, "empirical_se": 1, "mse": 2, "model_se_error": 0}.items():
        expected = plain.loc[name, ["value", "mcse"]].tolist()
        found = (moved.loc[name, ["value", "mcse"]] / scale**power).tolist()
        assert found == pytest.approx(expected, abs=1e-5)
