import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.analysis import paired_differences, summarize
from simstudy.measures import MEASURES


def grid(seed=0, starts=1):
    rng = np.random.default_rng(seed)
    levels = {"n": [10, 20], "method": list("abc"), "replicate": range(9), "start": range(starts)}
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return runs.assign(loss=np.where(rng.random(len(runs)) < 0.1, np.nan, rng.random(len(runs))))


def test_only_replicates_where_both_succeeded_are_used():
    runs = pd.DataFrame(
        {
            "method": list("aaaabbbb"),
            "replicate": [0, 1, 2, 3, 3, 2, 1, 0],
            "loss": [1, 2, 3, 100, 0, 6, 3, 50],
            "run_status": ["ok"] * 4 + ["error", "ok", "ok", "error"],
        }
    )
    found = paired_differences(runs, "loss").to_numpy().tolist()
    assert found == [["b", "a", 2, 1, 2, 2, 0, "Lost 2 of 4 runs."]]


@given(st.integers(0, 1000), st.integers(1, 3))
def test_all_pairs_agree_with_a_pivot_table(seed, starts):
    runs = grid(seed, starts)
    wide = runs.pivot_table("loss", ["n", "replicate"], "method")
    found = paired_differences(runs, "loss", "method", by="n")
    assert len(found) == 6
    for row in found.itertuples():
        difference = wide.loc[row.n, row.method] - wide.loc[row.n, row.versus_method]
        assert (row.value, row.mcse) == pytest.approx((difference.mean(), difference.sem()))


def test_levels_of_a_factor_are_compared_with_a_reference():
    runs = grid().assign(loss=lambda runs: runs["replicate"] + runs["n"])
    found = paired_differences(runs, "loss", "n", by="method", reference=20)
    assert found[["n", "versus_n", "value", "mcse"]].to_numpy().tolist() == [[10, 20, -10, 0]] * 3


def test_precision_gain_uses_the_shared_replicates():
    runs = pd.DataFrame({"method": list("aaaabbbb"), "replicate": [0, 1, 2, 3] * 2})
    runs["estimate"] = [-2, 0, 2, 1000, -1, 0, 1, np.nan]
    gain = summarize(runs, "method").query("measure == 'precision_gain'")
    assert gain[["value", "n_ok", "n_failed"]].to_numpy().tolist() == [[0, 4, 0], [300, 3, 1]]


def test_without_replicates_rows_pair_in_order_unless_some_are_absent():
    runs = pd.DataFrame({"method": list("aabbc"), "loss": [1, 5, 2, 6, 0]})
    found = paired_differences(runs, "loss", reference="a")
    np.testing.assert_array_equal(found[["value", "mcse"]], [[1, 0], [np.nan, np.nan]])


def test_an_unknown_reference_names_the_nearest():
    runs = grid().replace({"method": {"a": "trimmed"}})
    with pytest.raises(ValueError, match="Did you mean 'trimmed'"):
        paired_differences(runs, "loss", by="n", reference="trimed")


def test_all_pairs_of_too_many_levels_are_refused():
    with pytest.raises(ValueError, match="Name a reference"):
        paired_differences(pd.DataFrame({"method": range(300), "loss": 0.0}), "loss")


def test_a_failed_run_counts_against_every_estimand():
    ok = pd.DataFrame({"method": list("aabb"), "replicate": [0, 1] * 2, "loss": [1, 2, 2, 3]})
    failed = pd.DataFrame({"method": ["a", "b"], "replicate": 2})
    runs = pd.concat([ok.assign(estimand="x"), ok.assign(estimand="y"), failed])
    found = paired_differences(runs, "loss", by="estimand")[["estimand", "n_ok", "n_failed"]]
    assert found.to_numpy().tolist() == [["x", 2, 1], ["y", 2, 1]]


def two_methods(starts=1):
    runs = grid(starts=starts).query("n == 10 and method != 'c'").drop(columns="loss")
    rng = np.random.default_rng(0)
    return runs.assign(estimate=rng.normal(size=len(runs)), se=rng.random(len(runs)), truth=0.3)


@pytest.mark.parametrize("starts", [1, 3])
def test_every_measure_differs_by_what_the_summary_shows(starts):
    runs = two_methods(starts)
    values = summarize(runs, "method", null=0.3).set_index(["measure", "method"])["value"]
    for name in MEASURES:
        found = paired_differences(runs, name, null=0.3)
        assert found["value"].item() == pytest.approx(values[name, "b"] - values[name, "a"]), name
        assert found["n_ok"].item() == 9 * starts


def test_a_difference_in_coverage_has_mcnemars_error():
    runs = pd.DataFrame({"method": list("aaaabbbb"), "lower": [0, 0, 0, 2, 2, 2, 0, 2], "truth": 1})
    found = paired_differences(runs, "coverage")
    assert found[["value", "mcse"]].iloc[0].tolist() == pytest.approx([-0.5, np.sqrt(1 / 12)])


@pytest.mark.parametrize(
    ("measure", "message"), [("covrage", "Did you mean 'coverage'"), ("power", "needs p_value")]
)
def test_a_measure_that_cannot_be_compared_says_why(measure, message):
    with pytest.raises(ValueError, match=message):
        paired_differences(grid(), measure, by="n")


@pytest.mark.parametrize(("location", "scale"), [(0, 1), (1000, 0.1), (0, 1e-20)])
def test_differences_at_the_level_of_rounding_are_zero_and_larger_ones_are_not(location, scale):
    estimate = location + scale * np.random.default_rng(0).normal(size=500)
    variants = {
        "a": estimate,
        "b": estimate * (1 + 4e-16),
        "c": location + (estimate - location) * 1.00001,
    }
    runs = pd.concat(pd.DataFrame({"method": k, "estimate": v}) for k, v in variants.items())
    runs = runs.assign(truth=location, loss=abs(runs["estimate"] - location))
    own = {"spread": lambda estimate: estimate.std()}
    paired = summarize(runs, "method", metrics="loss", measures=own).query("compared_with == 'a'")
    assert paired.query("method == 'b'")[["value", "mcse"]].to_numpy().tolist() == [[0, 0]] * 4
    assert paired.query("method == 'c'")["value"].ne(0).all()


def test_a_shared_absurd_value_does_not_turn_a_difference_into_rounding():
    loss = np.r_[1e18, np.arange(99.0)]
    runs = pd.DataFrame({"method": np.repeat(["a", "b"], 100), "loss": np.r_[loss, loss + 1]})
    assert paired_differences(runs, "loss")["value"].item() == 0.99
