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
    stems, intervals = (line.get_xdata().reshape(-1, 3)[:, :2] for line in axes.lines[1:3])
    np.testing.assert_allclose(stems, [[0.95, 0.9], [0.95, 0.8]])
    np.testing.assert_allclose(intervals, [[0.8804, 0.9196], [0.7608, 0.8392]], atol=1e-5)


def test_a_missing_value_is_said_to_be_missing(texts):
    assert texts(lollipop(SUMMARY, "coverage", col="n")).count("no value") == 1


def test_cells_that_were_not_run_failed_or_were_excluded_say_so(texts):
    summary = SUMMARY[1:].assign(value=[0.9, np.nan, np.nan], n_ok=[9, 0, 0])
    summary = summary.assign(n_failed=[0, 9, 0], n_excluded=[0, 0, 9])
    words = texts(lollipop(summary, "coverage", col="n"))
    assert {"not run", "all failed", "all excluded"} <= set(words)


@pytest.mark.parametrize(("measure", "scales"), [("bias", 2), ("coverage", 1)])
def test_each_estimand_has_its_own_scale_unless_the_measure_is_a_share(measure, scales):
    summary = SUMMARY.rename(columns={"method": "estimand"}).assign(measure=measure)
    figure = lollipop(summary, measure, col=["n", "estimand"])
    assert len({axes.get_xlim() for axes in figure.axes}) == scales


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
