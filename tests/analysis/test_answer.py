import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy.analysis import evidence, findings, summarize


def study(replicates=400, methods="abc", **factors):
    """Faultless methods that are equally good. Their errors are correlated."""
    rng = np.random.default_rng(0)
    levels = {
        **(factors or {"n": [10, 20]}),
        "replicate": range(replicates),
        "method": list(methods),
    }
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    shared = np.repeat(rng.normal(size=len(runs) // len(methods)), len(methods))
    return runs.assign(estimate=0.8 * shared + 0.6 * rng.normal(size=len(runs)), se=1.0, truth=0.0)


def summary_of(runs, **options):
    return summarize(
        runs, [*runs.columns[: runs.columns.get_loc("replicate")], "method"], **options
    )


def said(runs, kind, **options):
    found = findings(summary_of(runs, metrics=options.get("metrics", ())), **options)
    return [finding.sentence for finding in found if finding.kind == kind]


def test_a_study_with_nothing_to_find_says_so():
    assert [finding.sentence for finding in findings(summary_of(study()))] == [
        "Nothing beyond Monte Carlo error shows that a method is biased, misses the nominal "
        "coverage, misses the nominal type I error or is best on MSE."
    ]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("n > 0", "in all 6 cells"),
        ("df == 3", "where df = 3"),
        ("n < 30 and df == 9", "where n = 10 or 20 and df = 9"),
        ("not (n == 10 and df == 3)", "except where n = 10 and df = 3"),
        ("n + df == 13 or n + df == 29", "where n = 10, df = 3 and where n = 20, df = 9"),
        ("n + df in (13, 29, 39)", "in 3 of 6 cells"),
    ],
)
def test_a_bias_is_found_with_its_method_cells_and_rows(cells, words):
    runs = study(n=[10, 20, 30], df=[3, 9])
    runs["estimate"] += 0.5 * runs.eval(f"method == 'b' and ({cells})")
    summary = summary_of(runs)
    [found] = [finding for finding in findings(summary) if finding.kind == "bias"]
    assert found.sentence.startswith(f"Biased: b {words} (up to 0.")
    expected = summary.query(f"method == 'b' and measure == 'bias' and ({cells})")
    assert list(found.rows) == expected.index.tolist()


def test_coverage_and_size_are_held_against_the_level_from_both_sides():
    runs = study(n=[10])
    runs["se"] = runs["method"].map({"a": 0.6, "b": 1, "c": 3})
    low, high = said(runs, "coverage")
    assert low.startswith("Coverage below the nominal 0.95: a (0.7")
    assert high == "Coverage above the nominal 0.95: c (1)."
    assert said(runs, "size")[1].startswith("Type I error above the nominal 0.05: a (0.2")


def test_the_best_method_must_beat_every_rival():
    runs = study()
    runs.loc[runs.eval("method == 'b' or (method == 'c' and n == 20)"), "estimate"] *= 0.5
    assert said(runs, "best") == ["Lowest MSE: b where n = 10. Highest MSE: a where n = 20."]


def test_pairing_with_the_reference_finds_a_small_but_steady_lead():
    runs = study(methods="ab")
    runs["loss"] = runs["replicate"] + 0.1 * (runs["estimate"] + (runs["method"] == "b"))
    options = {"metrics": ["loss"], "labels": {"a": "Method A", "loss": "test loss"}}
    assert said(runs, "best", **options) == ["Lowest test loss: Method A in both cells."]


def test_rejecting_a_true_null_more_often_is_not_power():
    runs = study(methods="ab", effect=[0, 1])
    runs = runs.assign(truth=runs["effect"], estimate=runs["estimate"] + runs["effect"])
    runs["se"] = runs["method"].map({"a": 0.5, "b": 1})
    assert said(runs, "best") == ["Highest power: a. But the type I error of a is too high."]
    assert said(runs.drop(columns="truth"), "best") == ["Highest rejection rate: a in both cells."]


def test_a_users_metric_is_not_judged_as_the_built_in_of_its_name():
    runs = study().drop(columns=["estimate", "se"]).assign(coverage=0.5)
    assert not said(runs, "coverage", metrics=["coverage"])


def test_rounding_is_neither_a_bias_nor_a_lead():
    runs = study(methods="ab").assign(truth=0.3)
    runs["estimate"] = runs["method"].map({"a": 0.1 + 0.2, "b": 0.3})
    runs["loss"] = runs["estimate"]
    assert not said(runs, "bias")
    assert not said(runs, "best", metrics=["loss"])


def test_in_a_large_design_the_factors_are_ranked():
    runs = study(100, "ab", n=[1, 4, 16], sd=[1, 1.5], idle=[0, 1])
    runs["estimate"] *= runs["sd"] / np.sqrt(runs["n"])
    text = said(runs, "factors")[0]
    assert text.startswith("For MSE, n matters most (8")
    assert "then sd (1" in text
    assert "idle" not in text


def test_losses_exclusions_and_absurd_runs_are_told():
    runs = study()
    runs["run_excluded"] = runs.eval("replicate < 2 and n == 10")
    runs.loc[runs.eval("method == 'b' and n == 20 and replicate < 30"), "se"] = np.nan
    runs.loc[runs.eval("method == 'c' and n == 10 and replicate == 7"), "se"] = 3000
    assert said(runs, "lost") == [
        "Over 1% of the runs lost: b where n = 20 (30 of 400, for coverage, model SE and 7 more "
        "measures).",
        "Runs excluded: a, b and c where n = 10 (2 of 400).",
    ]
    assert said(runs.query("method != 'a' or n == 10"), "caution") == [
        "Caution where n = 10, method = c: model SE, error in model SE (%) and interval width rest "
        "on one absurd standard error: 3000 in replicate 7.",
        "No comparison with a where n = 20: the reference has no runs there.",
    ]


@pytest.mark.parametrize("df", [2, 9, 200])
def test_a_t_statistic_becomes_the_z_score_of_the_same_tail(df):
    t = stats.t.isf(stats.norm.sf(3.5), df)
    assert evidence.z_of_t(np.array(t), np.array(df + 1)) == pytest.approx(3.5, rel=0.05)


@pytest.mark.parametrize(
    ("replicates", "scenarios", "skewed"), [(8, 2, False), (200, 4, True), (100, 12, False)]
)
def test_a_study_with_nothing_to_find_rarely_reports_something(replicates, scenarios, skewed):
    runs = study(replicates, trial=range(100), n=range(scenarios))
    runs["loss"] = runs["estimate"].abs()
    if skewed:
        runs["estimate"] = stats.expon.isf(stats.norm.sf(runs.pop("estimate"))) - 1
        del runs["se"]
    summaries = summary_of(runs, metrics="loss").groupby("trial")
    assert sum(findings(summary)[0].kind != "nothing" for _, summary in summaries) <= 6
