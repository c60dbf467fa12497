import numpy as np
import pytest

from simstudy.report import new_figure
from simstudy.report.defaults import choose
from simstudy.report.stored import Stored

ODD = '<b>&"λ$_^$'
LONG = "a label that goes on and on about nothing much at all, and then some more, number "
DESIGNS = {
    "one cell": ({}, {"m": {}}, {"boxplot", "lollipop"}),
    "odd labels": (
        {"kind": [ODD, f"{LONG}1", f"{LONG}2"]},
        {ODD: {}, "m": {"how": [f"{LONG}1", f"{LONG}2"]}},
        {"boxplot", "lollipop"},
    ),
    "two factors": ({"n": range(4), "rho": [0, 0.3, 0.6, 0.9]}, {"a": {}, ODD: {}}, {"heatmap"}),
    "many factors": (
        {"n": range(4), "p": [1, 5], "kind": [ODD, LONG]},
        {"a": {}, "b": {"k": [1, 2]}},
        {"nested_loop"},
    ),
    "5,000 in two": (
        {"n": range(100)},
        {"a": {"k": [f"{LONG}{k}" for k in range(50)]}},
        {"heatmap"},
    ),
    "5,000 in five": (
        {"n": range(10), "p": range(10), "q": range(5), "r": range(5)},
        {"a": {}, "b": {}},
        {"nested_loop"},
    ),
}


def figures(results):
    return {choice.name: choice for choice in choose(Stored(results))}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_gets_legible_figures_that_suit_it(name, tmp_path, store, flaws):
    factors, methods, kinds = DESIGNS[name]
    generators = {"g": {factor: list(levels) for factor, levels in factors.items()}}
    chosen = figures(store(tmp_path, generators, methods, replicates=3))
    assert len(chosen) <= 8
    wanted = {f"{kind}_estimate" if kind == "boxplot" else f"{kind}_bias" for kind in kinds}
    assert {name for name in chosen if name.endswith(("_bias", "_estimate"))} == wanted
    for figure in [*wanted, "zip_plot"]:
        assert flaws(chosen[figure].function()) == []


def test_a_study_of_metrics_alone_gets_figures_of_them(tmp_path, store):
    results = store(tmp_path, edit=lambda runs: runs.drop(columns=["truth", "estimate", "se"]))
    assert list(figures(results)) == ["boxplot_abs_error", "lollipop_abs_error"]


def test_a_metric_named_coverage_is_not_taken_for_intervals(tmp_path, store):
    def rename(runs):
        return runs.drop(columns=["truth", "estimate", "se"]).rename(
            columns={"abs_error": "coverage"}
        )

    assert list(figures(store(tmp_path, edit=rename))) == ["boxplot_coverage", "lollipop_coverage"]


def test_the_only_method_with_intervals_is_named(tmp_path, store, texts):
    results = store(
        tmp_path, edit=lambda runs: runs.assign(se=runs["se"].where(runs["trim"].isna()))
    )
    assert "mean" in texts(figures(results)["lollipop_coverage"].function())
    assert "n = 20, mean" in texts(figures(results)["zip_plot"].function())


def test_estimands_get_their_own_panels(tmp_path, store, texts):
    chosen = figures(store(tmp_path, estimands=["slope", "intercept"]))
    assert "n = 100, slope" in texts(chosen["boxplot_estimate"].function())


def test_of_many_cells_the_zip_plot_shows_the_worst_and_says_so(tmp_path, store, texts):
    def too_narrow(runs):
        return runs.assign(se=np.where(runs["n"] == 17, 1e-3, runs["se"]))

    results = store(tmp_path, {"g": {"n": list(range(30))}}, {"m": {}}, edit=too_narrow)
    choice = figures(results)["zip_plot"]
    assert "n = 17" in texts(choice.function())
    assert "Of 30 cells, these are the 12 furthest" in choice.caption


def test_a_figure_of_some_replicates_says_so(tmp_path, store):
    results = store(tmp_path, {"g": {}}, {"m": {}}, replicates=2001)
    assert "first 2,000 replicates" in figures(results)["boxplot_estimate"].caption


def test_the_ruler_sees_overlapping_and_clipped_text(flaws):
    figure = new_figure()
    figure.subplots().set_axis_off()
    for x, text in [(0.5, "one"), (0.51, "two"), (0.99, "three")]:
        figure.text(x, 0.5, text)
    assert flaws(figure) == ["three", ("one", "two")]
