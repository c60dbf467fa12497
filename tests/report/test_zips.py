import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from simstudy.analysis import summarize
from simstudy.report import zip_plot
from simstudy.report.zips import MISSES


def drawn(estimates, **options):
    """The intervals from the bottom up, and which of them have the colour of a miss."""
    lines = zip_plot(estimates, col=None, **options).axes[0].lines[:2]
    rows = sorted(
        (y, *x[:2], to_hex(line.get_color()).upper() == MISSES)
        for line in lines
        for x, y in zip(line.get_xdata().reshape(-1, 3), line.get_ydata()[::3], strict=True)
    )
    return np.array([row[1:3] for row in rows]), [row[3] for row in rows]


def normal_runs(count):
    estimates = np.random.default_rng(0).normal(size=count)
    return pd.DataFrame({"estimate": estimates, "se": 1.0, "truth": 0.0, "method": "mean"})


@pytest.mark.parametrize("vast", [1e9, 1e300])
def test_a_third_of_vast_intervals_leaves_the_rest_in_view(vast):
    runs = normal_runs(300)
    runs.loc[:100, "se"] = vast
    assert 4 < zip_plot(runs).axes[0].get_xlim()[1] < 6


def test_one_sided_intervals_run_off_the_panel_and_are_ranked():
    runs = normal_runs(200)
    intervals, missed = drawn(runs.assign(lower=runs["estimate"] - 1.645, se=np.nan))
    assert np.isfinite(intervals).all() and (np.diff(intervals[:, 0]) >= 0).all()
    assert sum(missed) == (runs["estimate"] > 1.645).sum()


def test_the_monte_carlo_limits_are_those_of_the_summarys_coverage():
    runs = normal_runs(500)
    coverage = summarize(runs, "method").set_index("measure").loc["coverage"]
    limits = [line.get_ydata()[0] / 100 for line in zip_plot(runs).axes[0].lines[3:5]]
    expected = coverage["value"] + np.array([-1.96, 1.96]) * coverage["mcse"]
    np.testing.assert_allclose(limits, expected, atol=1e-4)


def test_intervals_are_ranked_by_z_and_use_the_t_distribution():
    estimates = pd.DataFrame({"estimate": [4.0, 1.5, -1], "se": 1.0, "se_df": 10, "truth": 1.0})
    intervals, missed = drawn(estimates)
    t = 2.228139  # qt(0.975, 10)
    np.testing.assert_allclose(intervals, np.add.outer([0.5, -2, 3], [-t, t]), atol=1e-6)
    assert missed == [False, False, True]


def test_stated_limits_are_used_and_failed_runs_are_not():
    estimates = pd.DataFrame(
        {"lower": [0.1, -9, -1], "upper": [9, 0.1, 1], "run_status": ["ok", "partial", "error"]}
    )
    intervals, missed = drawn(estimates.assign(truth=0.0))
    assert (intervals.tolist(), missed) == ([[-9, 0.1], [0.1, 9]], [False, True])


def test_the_colour_changes_at_the_summarys_coverage():
    estimates = pd.DataFrame({"estimate": np.random.default_rng(0).normal(size=5000)})
    estimates = estimates.assign(se=0.8, truth=0.0, method="mean")
    coverage = summarize(estimates, "method", level=0.9).set_index("measure")["value"]["coverage"]
    _, missed = drawn(estimates, level=0.9)
    assert missed == sorted(missed)
    assert 1 - np.mean(missed) == pytest.approx(coverage, abs=1 / len(missed))


def test_estimates_without_intervals_are_refused():
    with pytest.raises(ValueError, match="a zip plot needs"):
        zip_plot(pd.DataFrame({"method": "mean", "estimate": [1.0], "truth": 0.0}))


@pytest.mark.parametrize("lacking", [["upper"], ["lower", "upper"], ["se_df"]])
def test_a_run_that_coverage_loses_is_not_drawn_with_another_kind_of_interval(lacking):
    runs = normal_runs(200).assign(se_df=5.0)
    if "upper" in lacking:
        runs = runs.assign(lower=runs["estimate"] - 0.5, upper=runs["estimate"] + 0.5)
    runs.loc[:49, lacking] = np.nan
    coverage = summarize(runs, "method").set_index("measure").loc["coverage"]
    missed = drawn(runs)[1]
    assert len(missed) == coverage["n_ok"] == 150
    assert 1 - np.mean(missed) == pytest.approx(coverage["value"])


def test_methods_in_one_panel_keep_their_own_kinds_of_interval():
    stated = normal_runs(20).assign(method="bootstrap", lower=-1.0, upper=1.0)
    assert len(drawn(pd.concat([normal_runs(30), stated]))[1]) == 50
