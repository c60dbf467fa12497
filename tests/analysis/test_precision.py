import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import precise, summarize


def always_covers(replicates, starts=1):
    replicate, start = np.indices((replicates, starts)).reshape(2, -1)
    runs = pd.DataFrame({"replicate": replicate, "start": start, "estimate": replicate % 2})
    runs = runs.assign(se=10.0, truth=0.0, hit=True, miss=0)
    return summarize(runs, [], metrics=["hit", "miss"])


def test_an_ordinary_mcse_is_held_against_its_target():
    summary = always_covers(100)
    found = precise(summary, {"bias": 0.06, "mse": 0.04})
    assert found["precise"].tolist() == [True, False]
    assert found["mcse"].tolist() == pytest.approx([0.5 / np.sqrt(99)] * 2)


@pytest.mark.parametrize("measure", ["coverage", "power", "hit", "miss"])
def test_a_proportion_of_0_or_1_is_precise_only_after_enough_data_sets(measure):
    assert not precise(always_covers(100), {measure: 0.005})["precise"].item()
    assert precise(always_covers(300), {measure: 0.005})["precise"].item()


def test_starts_do_not_count_as_data_sets():
    assert not precise(always_covers(30, starts=20), {"coverage": 0.005})["precise"].item()


@pytest.mark.parametrize("measure", ["bias", "empirical_se", "coverage"])
def test_one_data_set_is_never_precise(measure):
    assert precise(always_covers(1), {measure: 100})["mcse"].tolist() == [np.inf]


def test_cells_that_can_never_have_the_measure_are_left_out():
    runs = pd.DataFrame({"method": list("aabbcc"), "estimate": [1, 2, 1, 2, None, None]})
    summary = summarize(runs.assign(se=[1, 1] + [None] * 4, truth=0), "method")
    assert precise(summary, {"coverage": 0.1})["method"].tolist() == ["a"]


def test_the_reference_is_no_proportion():
    runs = pd.DataFrame({"method": list("aabb"), "loss": [1, 2, 3, 5]})
    summary = summarize(runs, "method", metrics="loss")
    assert precise(summary, {"loss_difference": 1e-9})["precise"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({"covrage": 0.1}, "Did you mean 'coverage'"),
        ({"bias": 0}, "above 0"),
        ({"relative_bias": 0.1}, "undefined in every cell"),
    ],
)
def test_a_target_that_cannot_be_met_is_refused(targets, message):
    with pytest.raises(ValueError, match=message):
        precise(always_covers(10), targets)


@pytest.mark.parametrize("replicates", [1, 10])
def test_a_summary_with_nullable_columns_is_judged_alike(replicates):
    summary, targets = always_covers(replicates, starts=2), {"empirical_se": 1, "hit": 0.01}
    plain, nullable = (precise(s, targets) for s in (summary, summary.convert_dtypes()))
    assert nullable["mcse"].tolist() == plain["mcse"].tolist()
    assert nullable["precise"].tolist() == plain["precise"].tolist()
