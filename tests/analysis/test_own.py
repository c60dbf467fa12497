import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import paired_differences, precise, resampling, slabs, summarize


def study(replicates=60, starts=1):
    rng = np.random.default_rng(0)
    levels = {
        "n": [5, 9],
        "method": ["a", "b"],
        "replicate": range(replicates),
        "start": range(starts),
    }
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    shared = rng.normal(size=replicates)[runs["replicate"]]
    return runs.assign(estimate=shared + 0.3 * rng.normal(size=len(runs)), se=1.0, truth=0.0)


def mean_error(estimate, truth):
    return np.mean(estimate - truth)


def rows(function, runs=None, measure="own", **options):
    runs = study() if runs is None else runs
    summary = summarize(runs, ["n", "method"], measures={"own": function}, **options)
    return summary[summary["measure"] == measure].reset_index(drop=True)


@pytest.mark.parametrize("bundles", [2000, 70])
@pytest.mark.parametrize(("starts", "failures"), [(1, 0), (4, 0), (1, 0.2)])
def test_a_mean_gets_the_value_and_mcse_of_the_built_in(monkeypatch, bundles, starts, failures):
    monkeypatch.setattr(resampling, "BUNDLES", bundles)
    resampling._draws.cache_clear()
    runs = study(290, starts)
    runs["estimate"] = runs["estimate"].mask(np.random.default_rng(1).random(len(runs)) < failures)
    squared = {"own": lambda estimate: np.mean(estimate**2)}
    summary = summarize(runs, ["n", "method"], measures=squared).set_index("measure")
    resampling._draws.cache_clear()
    for suffix in ("", "_difference"):
        own, built_in = summary.loc["own" + suffix], summary.loc["mse" + suffix]
        np.testing.assert_allclose(own[["value", "n_ok"]], built_in[["value", "n_ok"]])
        np.testing.assert_allclose(own["mcse"], built_in["mcse"], rtol=0.25)


def test_data_sets_with_unequal_numbers_of_starts_are_resampled_whole():
    runs = study(200, starts=3).sample(frac=0.7, random_state=0)
    np.testing.assert_allclose(rows(mean_error, runs)["mcse"], 200**-0.5, rtol=0.2)


def test_a_cell_depends_on_its_runs_and_the_seed_alone(monkeypatch):
    whole = rows(mean_error)
    assert (rows(mean_error, seed=1)["mcse"] != whole["mcse"]).all()
    monkeypatch.setattr(slabs, "SLAB_ROWS", 16)
    alone = rows(mean_error, study().query("n == 9 and method == 'b'").sample(frac=1))
    assert alone.iloc[0].equals(whole.iloc[3])


def test_a_dict_gives_a_measure_for_each_key():
    def ends(lower, upper, n, unused=3):
        return {"low": lower.min(), "width": (upper - lower).mean() * n[0]}

    assert rows(ends, measure="own[width]")["value"].tolist() == pytest.approx(
        2 * 1.959964 * np.array([5, 5, 9, 9])
    )
    assert rows(ends, measure="own[width]_difference")[["value", "mcse"]].eq(0).all(axis=None)


def test_it_goes_by_estimand_and_may_take_columns_of_the_runs():
    runs = study()
    estimates = pd.concat([runs.assign(estimand="x"), runs.assign(estimand="y", estimate=1.0)])
    runs = runs.drop(columns=["estimate", "se", "truth"]).assign(weight=runs["replicate"] * 2)
    found = rows(lambda estimate, weight: (estimate * weight).mean(), runs, estimates=estimates)
    assert found.query("estimand == 'y'")["value"].tolist() == [59] * 4
    assert rows(lambda weight: weight.max(), runs, estimates=estimates)["estimand"].isna().all()


def test_runs_without_an_input_are_lost_unless_the_method_never_gives_it():
    runs = study().assign(hit=pd.array([True, False, None] * 80, "boolean"))
    runs.loc[runs["method"] == "b", "hit"] = None
    found = rows(lambda hit: np.mean(~hit), runs).fillna({"value": -1})
    assert found[["value", "n_failed"]].to_numpy().tolist() == [[0.5, 20], [-1, 0]] * 2


def test_a_function_cannot_change_the_runs():
    def sorts(estimate):
        estimate.sort()
        estimate -= 1
        return estimate.mean() + 1

    expected = rows(mean_error, measure="own_difference")[["value", "mcse"]]
    np.testing.assert_allclose(rows(sorts, measure="own_difference")[["value", "mcse"]], expected)


def test_a_measure_that_is_undefined_on_many_resamples_has_no_mcse():
    found = rows(lambda estimate, replicate: estimate[replicate == 0][0])
    assert found["value"].notna().all()
    assert found["mcse"].isna().all()


def test_the_users_name_wins():
    summary = summarize(study(), ["n", "method"], measures={"median_error": lambda se: se.max()})
    values = summary.groupby("measure")["value"].first()
    assert values["median_error"] == 1 != values["estimate_median_error"]


def test_it_works_in_precise_and_paired_differences():
    options = {"by": "n", "measures": {"own": mean_error}}
    found = paired_differences(study(), "own", **options)[["value", "mcse"]]
    in_summary = rows(mean_error, measure="own_difference")[1::2]
    np.testing.assert_array_equal(found, in_summary[["value", "mcse"]])
    assert not precise(rows(mean_error), {"own": 0.05})["precise"].any()
    assert precise(rows(mean_error), {"own": 0.2})["precise"].all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda estimat: 0, "'own' takes what the runs lack.*Did you mean 'estimate'"),
        (lambda se: 1 // 0, "'own' failed on the runs of n = 5, a: ZeroDivisionError"),
        (lambda se: se, "'own' failed.*must return a number or a dict.*ndarray"),
        (lambda se: None, "'own' failed.*NoneType"),
        (lambda: 0, "'own' must take a column"),
    ],
)
def test_a_faulty_measure_is_named(function, message):
    with pytest.raises(ValueError, match=message):
        rows(function)
