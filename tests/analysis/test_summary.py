import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.analysis import RESULT_COLUMNS, cells, slabs, summarize, upgraded

BY = ["n", "method", "trim"]
OPTIONS = {"metrics": ["loss"], "compare": ["method", "trim"]}


def study(seed=0, starts=1, replicates=12):
    """Runs as a study stores them, some of which failed."""
    rng = np.random.default_rng(seed)
    methods = [("mean", None), ("trimmed", 0.1), ("trimmed", 0.2)]
    rows = [
        (n, replicate, *method, start)
        for n in (20, 100)
        for replicate in range(replicates)
        for method in methods
        for start in range(starts)
    ]
    runs = pd.DataFrame(rows, columns=["n", "replicate", "method", "trim", "start"])
    ok = rng.random(len(runs)) < 0.85
    for name in ("estimate", "se", "loss"):
        runs[name] = np.where(ok, rng.random(len(runs)), np.nan)
    runs = runs.assign(truth=0.5, run_status=np.where(ok, "ok", "error"))
    return runs.astype({"n": "Int64", "method": "category", "run_status": "category"})


def references(summary):
    own = summary.query("measure == 'loss_difference' and value == 0 and mcse == 0")
    return own[["method", "trim"]].fillna({"trim": -1}).to_numpy().tolist()


def test_columns():
    expected = [*BY, "estimand", "measure", "value", "mcse", "n_ok", "n_failed"]
    expected += ["n_excluded", "compared_with", "caution"]
    assert summarize(study(), BY, **OPTIONS).columns.tolist() == expected


@given(st.integers(0, 1000), st.integers(1, 3))
def test_a_metric_is_averaged_over_starts_and_then_data_sets(seed, starts):
    runs = study(seed, starts)
    found = summarize(runs, BY, **OPTIONS).query("measure == 'loss'")
    sets = runs.groupby([*BY, "replicate"], dropna=False, observed=True)["loss"].mean()
    expected = sets.groupby(BY, dropna=False, observed=True).agg(["mean", "sem"])
    np.testing.assert_allclose(found[["value", "mcse"]], expected)
    assert found["n_ok"].sum() == runs["loss"].count()


@given(st.integers(0, 1000), st.integers(1, 3))
def test_the_order_of_rows_and_categories_changes_no_bit(seed, starts):
    runs = study(seed, starts)
    shuffled = runs.sample(frac=1, random_state=seed)
    shuffled["method"] = shuffled["method"].cat.reorder_categories(["trimmed", "mean"])
    first, second = (summarize(frame, BY, **OPTIONS) for frame in (runs, shuffled))
    pd.testing.assert_frame_equal(first, second, check_exact=True)
    assert (first["n_ok"] + first["n_failed"] == 12 * starts).all()


@pytest.mark.parametrize("starts", [1, 3])
def test_the_size_of_slabs_does_not_matter(monkeypatch, starts):
    runs = study(starts=starts)
    whole = summarize(runs, BY, **OPTIONS)
    monkeypatch.setattr(slabs, "SLAB_ROWS", 7)
    monkeypatch.setattr(cells, "SLICE_ROWS", 5)
    pd.testing.assert_frame_equal(summarize(runs, BY, **OPTIONS), whole)


def test_slices_of_generator_cells_concatenate_to_the_whole():
    runs = study(starts=2)
    runs.loc[runs["n"] == 20, "run_status"] = "error"
    slices = [summarize(runs[runs["n"] == n], BY, **OPTIONS) for n in (0, 20, 100)]
    whole = summarize(runs, BY, **OPTIONS)
    assert all(part.dtypes.equals(whole.dtypes) for part in slices)
    pd.testing.assert_frame_equal(pd.concat(slices, ignore_index=True), whole)


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (None, ["mean", -1]),
        ("trimmed", ["trimmed", 0.1]),
        ({"method": "trimmed", "trim": 0.2}, ["trimmed", 0.2]),
        ({"trim": None}, ["mean", -1]),
    ],
)
def test_each_generator_cell_has_one_reference(reference, expected):
    assert references(summarize(study(), BY, reference=reference, **OPTIONS)) == [expected] * 2


@pytest.mark.parametrize("reference", [None, "mean"])
def test_no_other_method_stands_in_for_an_absent_reference(reference):
    runs = study().query("n == 100 or method != 'mean'")
    found = summarize(runs, BY, reference=reference, **OPTIONS).query(
        "measure == 'loss_difference'"
    )
    assert found["value"].isna().tolist() == [True, True, False, False, False]
    assert found["caution"].str.startswith("Not compared").equals(found["value"].isna())


def test_the_reference_is_stored_beside_every_paired_measure():
    found = summarize(study(), BY, reference="trimmed", **OPTIONS).query("compared_with != ''")
    assert set(found["compared_with"]) == {"trimmed, trim = 0.1"}
    assert set(found["measure"]) == {"loss_difference", "mse_difference", "precision_gain"}


def test_a_numbered_reference_is_called_a_method():
    runs = pd.DataFrame({"method": [1, 1, 2, 2], "loss": [1, 2, 3, 5]})
    assert summarize(runs, "method", metrics="loss")["compared_with"].iloc[-1] == "method = 1"


def test_a_factor_nested_in_the_method_leaves_a_note_that_nothing_was_compared():
    found = summarize(study(), BY, reference="mean").query("measure == 'precision_gain'")
    assert found["caution"].str.startswith("Not compared").tolist() == [True] * 4


def test_a_summary_of_format_1_gains_the_new_columns():
    old = pd.read_parquet(
        Path(__file__).parents[1] / "data/format1/results/released/summary.parquet"
    )
    new = upgraded(old)
    assert tuple(new.columns[-len(RESULT_COLUMNS) :]) == RESULT_COLUMNS
    pd.testing.assert_frame_equal(new[old.columns], old)
    pd.testing.assert_frame_equal(upgraded(new), new)


def test_a_lone_method_is_compared_with_nothing():
    found = summarize(study().query("method == 'mean'"), BY, **OPTIONS)
    assert not {"loss_difference", "precision_gain"} & set(found["measure"])


@pytest.mark.parametrize("columns", [[], ["estimate", "truth"]])
def test_a_cell_where_every_run_failed_appears_with_its_counts(columns):
    runs = study().assign(run_status="timeout")[[*BY, "replicate", "run_status", *columns]]
    found = summarize(runs, BY)
    assert len(found[BY].drop_duplicates()) == 6
    assert set(zip(found["n_ok"], found["n_failed"], strict=True)) == {(0, 12)}


def test_a_failed_run_counts_against_every_estimand():
    runs = pd.DataFrame({"method": list("aaabbb"), "replicate": [0, 1, 2] * 2})
    runs["run_status"] = ["ok", "ok", "error", "error", "error", "error"]
    ok = runs[:2].assign(estimate=[3.0, 5.0], se=1.0, truth=0.0)
    estimates = pd.concat([ok.assign(estimand="x"), ok.assign(estimand="y"), runs[2:]])
    found = summarize(runs, "method", estimates=estimates, null={"y": 4}).fillna({"estimand": ""})
    power = found.query("measure == 'power'").fillna({"value": -1})
    assert power[["method", "estimand", "value", "n_ok", "n_failed"]].to_numpy().tolist() == [
        ["a", "x", 1, 2, 1],
        ["a", "y", 0, 2, 1],
        ["b", "", -1, 0, 3],
    ]


def test_each_estimand_is_summarized_as_it_would_be_alone():
    runs = study()
    ok, failed = runs.query("run_status == 'ok'"), runs.query("run_status != 'ok'")
    other = ok.assign(estimand="x", estimate=ok["loss"])
    estimates = pd.concat([other, ok.assign(estimand="y"), failed])
    found = summarize(runs, BY, estimates=estimates, **OPTIONS).query("estimand == 'y'")
    alone = summarize(runs, BY, compare=OPTIONS["compare"]).assign(estimand="y")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), alone)


def test_a_metric_that_is_nan_is_counted_and_one_that_is_infinite_is_kept():
    runs = pd.DataFrame({"a": [1, np.nan, 3], "b": [1, np.inf, 3], "c": [True, None, False]})
    found = summarize(runs, [], metrics=["a", "b", "c"])
    expected = [[2, 1], [np.inf, 0], [0.5, 1]]
    assert found[["value", "n_failed"]].to_numpy().tolist() == expected


def test_a_metric_called_mse_keeps_its_name():
    runs = pd.DataFrame({"mse": [7.0, 7.0], "estimate": [1.0, 3.0], "truth": 0.0})
    found = summarize(runs, [], metrics="mse").set_index("measure")["value"]
    assert (found["mse"], found["estimate_mse"]) == (7, 5)


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        (["metod"], {}, "Did you mean 'method'"),
        (["method"], {}, "Several rows have method=mean, replicate=0"),
        (BY, {"metrics": "method"}, "'method' must hold numbers"),
        (BY, {"level": 95}, "between 0 and 1"),
        (BY, {"reference": {"trm": 0.1}}, "no compared column 'trm'"),
        (["value"], {}, "Rename"),
    ],
)
def test_bad_input_names_its_cause(by, options, message):
    with pytest.raises(ValueError, match=message):
        summarize(study(), by, **options)


def test_scipy_is_not_imported_until_t_quantiles_are_needed():
    check = """if True:
        import sys, pandas, simstudy.analysis as analysis
        runs = pandas.DataFrame({"method": list("aabb"), "estimate": range(4), "se": 1, "truth": 0})
        analysis.format_summary(analysis.summarize(runs, "method"))
        sys.exit("scipy" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_narrow_and_nullable_columns_give_the_same_numbers():
    runs = study(starts=3)
    narrow = runs.convert_dtypes().astype({"replicate": "int8", "start": "UInt8"})
    first, second = (summarize(frame, BY, **OPTIONS) for frame in (runs, narrow))
    np.testing.assert_array_equal(first[["value", "mcse"]], second[["value", "mcse"]])
