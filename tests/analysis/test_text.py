import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.analysis import format_estimate, format_overview, format_summary, summarize


@pytest.mark.parametrize(
    ("value", "mcse", "text"),
    [
        (0.016766, 0.004779, "0.0168 (0.0048)"),
        (31.0463, 3.9375, "31.0 (3.9)"),
        (0.5, 0.0996, "0.50 (0.10)"),
        (12345.6, 234, "12350 (230)"),
        (-0.00001, 0.02, "0.000 (0.020)"),
        (1.2341e-9, 4.56e-11, "1.234e-09 (4.6e-11)"),
        (1e9 + 0.123, 0.25, "1.00000000012e+09 (2.5e-01)"),
        (1, 0, "1 (0)"),
        (1.23456, np.nan, "1.235 (NA)"),
        (np.inf, np.nan, "inf (NA)"),
        (np.nan, np.nan, "NA"),
    ],
)
def test_only_justified_digits_are_shown(value, mcse, text):
    assert format_estimate(value, mcse) == text


@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e3), st.integers(-200, 200))
def test_rounding_loses_little_beside_the_mcse(value, mcse, power):
    value, mcse = value * 10.0**power, mcse * 10.0**power
    shown = [float(part.strip("()")) for part in format_estimate(value, mcse).split()]
    assert shown == pytest.approx([value, mcse], abs=0.051 * mcse)


def summary_of(cells, metrics=1):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"generator": "g", "n": np.repeat(range(cells), 3), "run_status": "ok"})
    names = [f"metric_{number}" for number in range(metrics)]
    runs[names] = rng.random((len(runs), metrics))
    runs.loc[len(runs) - 1, "run_status"] = "error"
    return summarize(runs, ["generator", "n"], metrics=names)


def test_a_few_cells_stand_side_by_side():
    runs = pd.DataFrame({"method": list("aabb"), "loss": [1, 3, 2, None]})
    text = format_summary(summarize(runs, "method", metrics="loss", compare=()), width=80)
    assert text.splitlines()[:4] == [
        "method            a        b",
        "n_ok              2        1",
        "n_failed          0        1",
        "loss      2.0 (1.0)  !2 (NA)",
    ]


@pytest.mark.parametrize("width", [80, 120])
def test_many_measures_fit_the_width_with_failures_in_every_table(width):
    text = format_summary(summary_of(12, metrics=20), width=width)
    assert max(map(len, text.splitlines())) <= width
    assert all(f"metric_{number}" in text.split() for number in range(20))
    assert all("n_failed" in line for line in text.splitlines() if "metric_" in line)


def test_many_cells_are_cut_short_but_not_the_one_that_failed():
    text = format_summary(summary_of(5000), width=80)
    assert len(text.splitlines()) < 40
    assert "Showing 30 of 5,000 cells" in text
    assert ["4999", "2", "1"] in [line.split()[:3] for line in text.splitlines()]


def test_runs_lost_to_one_measure_are_shown_beside_it():
    runs = pd.DataFrame({"a": [1, 2, 3], "b": [1, 3, None]})
    assert "2.0 (1.0) [1 failed]" in format_summary(summarize(runs, [], metrics=["a", "b"]))


def test_a_label_cannot_control_the_terminal():
    runs = pd.DataFrame({"method": ["\x1b[2J\n", "λ"], "loss": 1.0})
    assert r"\x1b[2J\n" in format_summary(summarize(runs, "method", metrics="loss"))


def test_nullable_columns_print_alike():
    runs = pd.DataFrame({"method": list("aabc"), "trim": [None, None, 1, 2], "m": [1, 2, 3, None]})
    summary = summarize(runs, ["method", "trim"], metrics="m")
    assert format_summary(summary.convert_dtypes()) == format_summary(summary)


def twelve_cells():
    levels = {
        "n": [10, 20],
        "df": [3, 30],
        "method": ["mean", "median", "off"],
        "replicate": range(400),
    }
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    estimate = np.random.default_rng(0).normal(size=len(runs)) + (runs["method"] == "off")
    runs = runs.assign(estimate=estimate, se=1.0, truth=0.0, loss=estimate.abs())
    return summarize(runs, ["n", "df", "method"], metrics="loss")


@pytest.mark.parametrize("width", [60, 80, 120])
def test_the_overview_is_one_screen_that_opens_with_the_answer(width):
    lines = format_overview(twelve_cells(), width=width).splitlines()
    assert lines[0].startswith("- Biased: off in all 4 cells")
    assert len(lines) <= 30
    assert max(map(len, lines)) <= width
    rows = [line for line in lines if line.startswith(("10 ", "20 "))]
    assert ["*" in line for line in rows] == [False, False, True] * 4


def test_the_overview_gives_the_largest_mcse_where_there_is_no_room_for_each():
    summary = twelve_cells()
    bias = summary.query("measure == 'bias'")
    assert format_estimate(*bias[["value", "mcse"]].iloc[0]) in format_overview(summary, width=120)
    [last] = [
        line for line in format_overview(summary, width=70).splitlines() if "max MCSE" in line
    ]
    assert f"({bias['mcse'].max():.3f})" in last


@pytest.mark.parametrize("show", [format_summary, format_overview])
def test_a_cautioned_number_is_marked_and_its_row_is_named(show):
    runs = pd.DataFrame(
        {"estimate": np.linspace(-1, 1, 50), "se": [0.5] * 49 + [3000], "gone": None}
    )
    text = show(summarize(runs, [], metrics="gone"), width=200)
    assert "!420 (210)" in text
    assert "3000 in row 50" in text
    assert "!NA [50 failed]" in text


def test_a_finding_cannot_control_the_terminal():
    runs = pd.DataFrame({"method": "\x1b[2J", "estimate": [1, 2] * 20, "truth": 0})
    assert "\x1b" not in format_overview(summarize(runs, "method"))


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 10_000))
def test_any_summary_can_be_shown(seed):
    rng = np.random.default_rng(seed)
    levels = {"n": [1, None], "method": ["a", "b"], "estimand": ["x", None], "replicate": range(12)}
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    odd = [0, 1, np.nan, np.inf, -1e300, *rng.normal(size=rng.integers(30))]
    for name in rng.choice(["estimate", "se", "truth", "lower", "upper", "p_value", "m"], 4):
        runs[name] = rng.choice(rng.choice(odd, rng.integers(1, 20)), len(runs))
    runs["run_excluded"] = rng.random(len(runs)) < rng.choice([0, 0.2, 1])
    runs["run_status"] = np.where(rng.random(len(runs)) < rng.choice([0, 0.2, 1]), "error", "ok")
    runs = runs.sample(rng.choice([1, 9, len(runs)]), random_state=seed)
    summary = summarize(runs, ["n", "method", "estimand"], metrics=runs.filter(["m"]).columns)
    counts = summary[["n_ok", "n_failed", "n_excluded"]]
    assert counts.min(axis=None) >= 0
    assert "In brackets" in format_overview(summary, width=int(rng.integers(30, 120)))
    assert "In brackets" in format_summary(summary)
