import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.analysis import paired_differences, summarize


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
    assert paired_differences(runs, "loss").to_numpy().tolist() == [["b", "a", 2, 1, 2, 2]]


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
