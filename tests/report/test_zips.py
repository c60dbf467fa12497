import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from simstudy.analysis import summarize
from simstudy.report import zip_plot
from simstudy.report.zips import MISSES


def drawn(estimates, **options):
    (lines,) = zip_plot(estimates, col=None, **options).axes[0].collections
    missed = [to_hex(color).upper() == MISSES for color in lines.get_colors()]
    return np.array(lines.get_segments())[..., 0], missed


def test_intervals_are_ranked_by_z_and_use_the_t_distribution():
    estimates = pd.DataFrame({"estimate": [4.0, 1.5, -1], "se": 1.0, "se_df": 10, "truth": 1.0})
    intervals, missed = drawn(estimates)
    t = 2.228139  # qt(0.975, 10)
    np.testing.assert_allclose(intervals, np.add.outer([0.5, -2, 3], [-t, t]), atol=1e-6)
    assert missed == [False, False, True]


def test_stated_limits_are_used_and_failed_runs_are_not():
    estimates = pd.DataFrame(
        {"lower": [0.1, -9, -1], "upper": [9, 0.1, 1], "run_status": ["ok", "ok", "error"]}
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
