from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.cbook import boxplot_stats

from simstudy.report import boxplot

LINES = {"Bayes error": 1, "Constant fit": {"radial": 5}}


@pytest.fixture
def runs():
    keys = product(["radial", "sigmoids"], range(11), range(10))
    frame = pd.DataFrame(keys, columns=["generator", "hidden", "start"])
    spread = 0.1 * frame["hidden"] * np.random.default_rng(0).exponential(size=len(frame))
    return frame.assign(error=np.where(frame["generator"] == "radial", 5, 1) * (1.2 + spread))


def heights(axes):
    return [line.get_ydata()[0] for line in axes.lines if line.get_zorder() < 1]


def part(axes, name):
    return [line for line in axes.lines if line.get_gid() == name]


@given(st.lists(st.integers(-20, 20), min_size=1, max_size=30))
@settings(max_examples=10, deadline=None, derandomize=True)
def test_whiskers_and_outliers_are_matplotlibs(values):
    (axes,) = boxplot(pd.DataFrame({"x": 0, "y": values}), "x", "y", log=False).axes
    (expected,) = boxplot_stats(values)
    whiskers = part(axes, "whiskers")[0].get_ydata()
    assert (np.nanmin(whiskers), np.nanmax(whiskers)) == (expected["whislo"], expected["whishi"])
    assert sorted(part(axes, "outliers")[0].get_ydata()) == sorted(expected["fliers"])


def test_an_empty_place_says_why(runs, texts):
    runs = runs.query("generator == 'radial' or hidden > 0")
    runs = runs.assign(run_excluded=runs["hidden"] == 1)
    words = texts(boxplot(runs, "hidden", "error", col="generator"))
    assert (words.count("not run"), words.count("no value")) == (1, 2)


def test_boxes_are_the_quartiles_even_with_a_compressed_band(runs):
    runs = runs.query("generator == 'radial'").copy()
    runs.loc[runs["hidden"] == 10, "error"] = 10.0 ** np.arange(10)
    (axes,) = boxplot(runs, "hidden", "error").axes
    drawn = [np.unique(box.vertices[:, 1]) for box in axes.collections[0].get_paths()[1:]]
    expected = runs.groupby("hidden")["error"].quantile([0.25, 0.75]).unstack()[1:]
    np.testing.assert_allclose(drawn, expected)


def test_an_outlier_is_in_view_and_the_boxes_keep_their_height(runs, flaws, texts):
    runs.loc[219, "error"] = 2e8
    figure = boxplot(runs.query("generator == 'sigmoids'"), "hidden", "error")
    (axes,) = figure.axes
    assert flaws(figure) == []
    in_panel = (axes.transData - axes.transAxes).transform([(0, 1.2), (0, 2.2), (0, 2e8)])[:, 1]
    assert in_panel[1] - in_panel[0] > 0.15 and in_panel[2] < 1
    assert 2e8 in part(axes, "outliers")[0].get_ydata()
    assert "Compressed scale" in texts(figure)


def test_an_infinite_value_is_marked(runs, texts):
    runs.loc[219, "error"] = np.inf
    figure = boxplot(runs, "hidden", "error")
    marks = [line for line in figure.axes[0].lines if line.get_marker() == "^"]
    assert [mark.get_xdata()[0] for mark in marks] == [10]
    assert "Infinite" in texts(figure)


def test_lines_are_labelled_and_go_to_their_panels(runs, texts, flaws):
    titles = {"sigmoids": "Sum of sigmoids", "radial": "Radial"}
    figure = boxplot(
        runs, "hidden", "error", col="generator", sharey=False, lines=LINES, titles=titles
    )
    assert [(axes.get_title(), heights(axes)) for axes in figure.axes] == [
        ("Sum of sigmoids", [1]),
        ("Radial", [1, 5]),
    ]
    assert figure.axes[0].get_ylim()[1] < figure.axes[1].get_ylim()[1] / 2
    assert set(LINES) < set(texts(figure))
    assert flaws(figure) == []


def test_a_box_of_no_height_shows_as_a_heavy_line(runs):
    (axes,) = boxplot(runs.query("generator == 'radial' and hidden == 0"), "hidden", "error").axes
    (median,) = part(axes, "medians")
    assert axes.get_ylim()[0] < median.get_ydata()[0] == 6 < axes.get_ylim()[1]
    assert median.get_linewidth() > 1.5


def test_hues_stand_side_by_side(runs):
    (axes,) = boxplot(runs.query("hidden == 3"), "hidden", "error", hue="generator").axes
    left, right = (line.get_xdata()[:2] for line in part(axes, "medians"))
    assert max(left) < 0 < min(right)


@pytest.mark.parametrize("factor", [1e-7, -1, 1e12])
def test_labels_fit_at_any_magnitude(runs, flaws, factor):
    runs["error"] *= factor
    assert flaws(boxplot(runs, "hidden", "error", col="generator", titles="The {} model")) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "hidden", "y": "eror"}, "did you mean 'error'"),
        ({"x": "hidden", "y": "generator"}, "'generator' must hold numbers"),
        ({"x": "error", "y": "error"}, "202 boxes in a panel would not be legible"),
        ({"x": "hidden", "y": "error", "lines": LINES}, "no panel 'radial'"),
    ],
)
def test_mistakes_are_named(runs, arguments, message):
    with pytest.raises(ValueError, match=message):
        boxplot(runs, **arguments)


def test_no_rows_is_an_error(runs):
    with pytest.raises(ValueError, match="nothing to draw"):
        boxplot(runs[:0], "hidden", "error")
