import numpy as np
import pandas as pd
import pytest

from simstudy.report import lollipop

SUMMARY = pd.DataFrame(
    {
        "n": [20, 20, 100, 100],
        "method": ["mean", "median"] * 2,
        "measure": "coverage",
        "value": [0.9, 0.8, 0.96, np.nan],
        "mcse": [0.01, 0.02, 0.005, np.nan],
    }
)


def test_stems_run_from_the_target_and_intervals_are_196_mcses():
    axes = lollipop(SUMMARY, "coverage", col="n", target=0.95).axes[0]
    stems, intervals = (np.array(lines.get_segments())[..., 0] for lines in axes.collections)
    np.testing.assert_allclose(stems, [[0.95, 0.9], [0.95, 0.8]])
    np.testing.assert_allclose(intervals, [[0.8804, 0.9196], [0.7608, 0.8392]], atol=1e-5)


def test_a_missing_value_is_said_to_be_missing(texts):
    assert texts(lollipop(SUMMARY, "coverage", col="n")).count("no value") == 1


def test_by_default_rows_name_all_that_varies(texts):
    assert "n = 100, median" in texts(lollipop(SUMMARY, "coverage"))


def test_rows_that_would_hide_each_other_are_refused():
    with pytest.raises(ValueError, match="differ in 'n'"):
        lollipop(SUMMARY, "coverage", y="method")


def test_a_mistyped_measure_gets_the_nearest_name():
    with pytest.raises(ValueError, match="did you mean 'coverage'"):
        lollipop(SUMMARY, "covrage")


@pytest.mark.parametrize("factor", [1e-9, -1e-3, 1e9])
def test_labels_fit_at_any_magnitude(flaws, factor):
    summary = SUMMARY.assign(value=SUMMARY["value"] * factor, mcse=SUMMARY["mcse"] * abs(factor))
    assert flaws(lollipop(summary, "coverage", col=["n", "method"], target=factor)) == []
