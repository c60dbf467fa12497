from itertools import product

import numpy as np
import pandas as pd
import pytest

from simstudy.report import curves, labelled

SUMMARY = pd.DataFrame(product([1000, 10, 100], "ab"), columns=["n", "method"]).assign(
    measure="power", value=[0.99, 0.99, 0.2, 0.2, 0.6, 0.6], mcse=0.01
)


def test_the_band_is_196_mcses_and_a_share_stays_within_1():
    axes = curves(SUMMARY, "power", x="n").axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[10, 0.2], [100, 0.6], [1000, 0.99]]
    band = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, [0.1804, 0.2196, 0.5804, 0.6196, 0.9704, 1], atol=1e-5)


def test_equal_methods_differ_in_marker_and_dashes(flaws):
    figure = curves(SUMMARY, "power", x="n")
    first, second = figure.axes[0].lines
    assert first.get_marker() != second.get_marker() and second.is_dashed()
    assert flaws(figure) == []


@pytest.mark.parametrize(("levels", "scale"), [([1000, 10, 100], "log"), ([90, 10, 50], "linear")])
def test_the_scale_spaces_the_levels(levels, scale):
    summary = SUMMARY.assign(n=np.repeat(levels, 2))
    assert curves(summary, "power", x="n").axes[0].get_xscale() == scale


def test_a_gap_is_named_in_the_studys_words(texts):
    with labelled({"n": "$n$", "b": "Bayes"}):
        assert "No value: Bayes at $n$ = 100" in texts(curves(SUMMARY[:-1], "power", x="n"))


def test_a_title_may_hold_mathematics_and_the_level():
    figure = curves(SUMMARY, "power", x="n", col="method", titles=r"$\hat{\theta}$ by {}")
    assert figure.axes[0].get_title() == r"$\hat{\theta}$ by a"


def test_the_factor_must_be_numeric():
    with pytest.raises(ValueError, match="'method' must hold numbers"):
        curves(SUMMARY, "power", x="method")
