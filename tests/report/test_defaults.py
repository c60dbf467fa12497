import numpy as np
import pytest

from simstudy.report import new_figure
from simstudy.report.defaults import choose
from simstudy.report.drawings import default_figure
from simstudy.report.names import speaking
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
    "numbers": ({"n": range(4), "rho": [0, 0.3, 0.6, 0.9]}, {"a": {}, ODD: {}}, {"curves"}),
    "two factors": ({"n": "abcd", "rho": "efgh"}, {"a": {}, ODD: {}}, {"heatmap"}),
    "many factors": (
        {"n": "abcd", "p": [1, 5], "kind": [ODD, LONG]},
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
OF_RUNS = {"one cell": ["zip_plot", "estimate_vs_se"], "odd labels": ["zip_plot", "bland_altman"]}


def figures(results):
    with speaking((stored := Stored(results)).vocabulary):
        return {choice.name: choice for choice in choose(stored)}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_gets_legible_figures_that_suit_it(name, tmp_path, store, flaws):
    factors, methods, kinds = DESIGNS[name]
    generators = {"g": {factor: list(levels) for factor, levels in factors.items()}}
    chosen = figures(store(tmp_path, generators, methods, replicates=3))
    assert len(chosen) <= 10
    wanted = {f"{kind}_estimate" if kind == "boxplot" else f"{kind}_bias" for kind in kinds}
    assert {name for name in chosen if name.endswith(("_bias", "_estimate"))} == wanted
    for figure in [*wanted, *OF_RUNS.get(name, [])]:
        assert flaws(default_figure(chosen[figure])) == [], figure


def test_a_study_of_metrics_alone_gets_figures_of_them(tmp_path, store):
    results = store(tmp_path, edit=lambda runs: runs.drop(columns=["truth", "estimate", "se"]))
    assert list(figures(results)) == ["lollipop_abs_error", "boxplot_abs_error"]


def test_a_metric_named_coverage_is_not_taken_for_intervals(tmp_path, store):
    def rename(runs):
        return runs.drop(columns=["truth", "estimate", "se"]).rename(
            columns={"abs_error": "coverage"}
        )

    assert list(figures(store(tmp_path, edit=rename))) == ["lollipop_coverage", "boxplot_coverage"]


def test_the_only_method_with_intervals_is_named(tmp_path, store, texts):
    results = store(
        tmp_path, edit=lambda runs: runs.assign(se=runs["se"].where(runs["trim"].isna()))
    )
    assert "mean" in texts(default_figure(figures(results)["lollipop_coverage"]))
    assert "n = 20, mean" in texts(default_figure(figures(results)["zip_plot"]))


def test_estimands_get_their_own_panels(tmp_path, store, texts):
    chosen = figures(store(tmp_path, estimands=["slope", "intercept"]))
    assert "n = 100, slope" in texts(default_figure(chosen["boxplot_estimate"]))


def test_of_many_cells_the_zip_plot_shows_the_worst_and_says_so(tmp_path, store, texts):
    def too_narrow(runs):
        return runs.assign(se=np.where(runs["n"] == 17, 1e-3, runs["se"]))

    results = store(tmp_path, {"g": {"n": list(range(30))}}, {"m": {}}, edit=too_narrow)
    choice = figures(results)["zip_plot"]
    assert "n = 17" in texts(default_figure(choice))
    assert "Of 30 cells, these are the 12 furthest" in choice.caption


def test_a_figure_of_some_replicates_says_so(tmp_path, store):
    results = store(tmp_path, {"g": {}}, {"m": {}}, replicates=2001)
    assert "first 2,000 replicates" in figures(results)["boxplot_estimate"].caption


def test_a_power_study_gets_curves_over_its_effect_and_its_type_1_error_apart(
    tmp_path, store, texts
):
    def with_effect(runs):
        return runs.assign(truth=runs["effect"].astype(float))

    generators = {"g": {"n": [10, 20, 40, 80], "effect": [0, 0.2, 0.5]}}
    chosen = figures(store(tmp_path, generators, edit=with_effect))
    power, size = chosen["curves_power"], chosen["curves_type_1_error"]
    assert (power.options["x"], size.options["x"]) == ("effect", "n")
    assert (set(power.function()["effect"]), set(size.function()["effect"])) == ({0.2, 0.5}, {0})
    assert {"Type I error", "Target 0.05"} <= set(texts(default_figure(size)))


def test_rejections_are_not_called_power_without_a_truth(tmp_path, store):
    results = store(tmp_path, edit=lambda runs: runs.drop(columns="truth"))
    assert figures(results)["lollipop_power"].caption.startswith("Rejection rate")


def test_dict_metrics_and_own_measures_get_figures(tmp_path, store, texts):
    def split(runs):
        return runs.assign(**{"abs_error[a]": runs.pop("abs_error"), "abs_error[b]": runs["se"]})

    chosen = figures(store(tmp_path, edit=split, own={"middle": lambda se: np.median(se)}))
    assert "lollipop_middle" in chosen
    assert {"n = 20, a", "n = 20, b"} <= set(texts(default_figure(chosen["lollipop_abs_error"])))


def test_in_a_large_design_estimands_of_different_size_get_different_figures(tmp_path, store):
    def rescale(estimates):
        return estimates.assign(
            estimate=estimates["estimate"] * np.where(estimates["estimand"] == "b", 1e3, 1)
        )

    generators = {"g": {name: [1, 2] for name in "npqr"}}
    chosen = figures(store(tmp_path, generators, estimands=list("abc"), edit_estimates=rescale))
    drawn = [set(c.function()["estimand"]) for name, c in chosen.items() if "_bias" in name]
    assert drawn == [{"a", "c"}, {"b"}]


def test_methods_are_drawn_against_the_reference_unless_they_equal_it(tmp_path, store):
    chosen = figures(store(tmp_path, reference={"method": "trimmed", "trim": 0.2}))
    assert chosen["method_scatter"].options["reference"] == {"method": "trimmed", "trim": 0.2}
    alike = store(tmp_path, edit=lambda runs: runs.assign(estimate=runs["replicate"]))
    assert "bland_altman" not in figures(alike)


def test_the_ruler_sees_overlapping_and_clipped_text(flaws):
    figure = new_figure()
    figure.subplots().set_axis_off()
    for x, text in [(0.5, "one"), (0.51, "two"), (0.99, "three")]:
        figure.text(x, 0.5, text)
    assert flaws(figure) == ["three", ("one", "two")]
