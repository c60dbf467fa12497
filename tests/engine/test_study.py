"""What each part of the Study API puts into the tables."""

import pickle

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from simstudy.store.chunks import read_record

MEAN = "@study.method\ndef mean(x):\n    return {'estimate': x.mean(), 'se': 1.0}\n"


def test_the_table_has_a_row_a_run_and_the_standard_columns(project):
    body = """
    @study.method(k=[2, 1, 1.0], options=Options(starts=3))
    def noisy(rng, x, n, k):
        return {"noise": rng.random(), "total": x.sum(), "size": n, "array": x}

    @study.metric
    def error(estimate, truth):
        return estimate - truth
    """
    runs = project.write(MEAN + body.replace("\n    ", "\n")).run()
    assert list(runs) == [
        *("generator", "n", "replicate", "method", "k", "start", "truth"),
        *("estimate", "noise", "se", "size", "total", "error"),
        *("run_status", "run_message", "run_warnings", "run_seconds"),
    ]
    mean, noisy = runs.query("method == 'mean'"), runs.query("method == 'noisy'")
    assert (len(mean), len(noisy)) == (12, 72)
    assert noisy["noise"].is_unique
    assert noisy["error"].isna().all()
    totals = noisy.groupby(["n", "replicate"])["total"].agg(["min", "max"]).to_numpy()
    assert np.allclose(totals, (mean["estimate"] * mean["n"]).to_numpy()[:, None])


def test_every_file_records_its_format_seed_and_packages(project):
    project.write(MEAN, "replicates=2, seed=7, store_data=True").run()
    records = [read_record(path) for path in project.results.rglob("*.parquet")]
    assert len(records) == 4 + len(project.chunks())
    assert {(r["format"], r["seed"], r["packages"]["numpy"]) for r in records} == {
        (2, 7, np.__version__)
    }


def test_scenarios_conditions_and_mixed_levels(project):
    body = """
    @study.generator(
        scenarios=[{"n": 2, "p": 1}, {"n": 3, "p": 4}, {"n": 9, "p": 4}],
        shape=[None, (3, 3.0), "flat"],
        options=Options(where=lambda n, p: p < n),
    )
    def g(n, p, shape):
        return {"kind": type(shape).__name__}

    @study.method(options=Options(where=lambda n: n > 2))
    def large():
        return {}
    """
    runs = project.write(body, "replicates=1", generator=False).run()
    assert runs[["n", "shape", "kind"]].values.tolist() == [
        [9, "None", "NoneType"],
        [9, "flat", "str"],
        [9, "(3, 3)", "tuple"],
    ]


def test_levels_share_random_numbers_only_on_request(project):
    body = """
    @study.generator(shift=[0, 1], group=["a", "b"], options=Options(share="shift"))
    def g(rng, shift):
        return {"u": rng.random()}

    @study.method
    def nothing():
        return {}
    """
    runs = project.write(body, generator=False).run()
    assert (runs.groupby(["group", "replicate"])["u"].nunique() == 1).all()
    assert runs["u"].nunique() == 12


def test_batched_functions_give_the_numbers_of_plain_ones(project):
    plain = """
    @study.method(k=[1, 2], options=Options(starts=2))
    def m(rng, x, k):
        return {"estimate": k * x.max() + rng.random()}

    @study.metric
    def square(estimate):
        return estimate * estimate
    """
    batched = """
    @study.generator(n=[5, 10], options=Options(batch=True))
    def normal(rng, n):
        return {"x": np.array([r.normal(size=n[0]) for r in rng]), "truth": 0.0}

    @study.method(k=[1, 2], options=Options(starts=2, batch=7))
    def m(rng, x, k):
        assert len(rng) <= 7
        return {"estimate": k * np.max(x, axis=1) + [r.random() for r in rng]}

    @study.metric(options=Options(batch=True))
    def square(estimate):
        return np.square(estimate)
    """
    expected = project.write(plain, "replicates=40").run()
    project.same(project.write(batched, "replicates=40", generator=False).run(), expected)


def test_an_output_has_one_type_however_the_runs_were_chunked(project):
    body = """
    @study.method
    def m(replicate):
        late = replicate > 3
        return {"a": 0.5, "b": "x", "c": True, "d": 1} if late else {"a": 1, "b": 1, "c": True}
    """
    project.write(body).run(replicates=3)
    runs = project.run()
    project.same(runs, project.run(out="at once"))
    assert runs.loc[[0, 5], ["a", "b", "c"]].values.tolist() == [[1, "1", True], [0.5, "x", True]]


def test_estimands_go_to_their_own_table(project):
    body = """
    import pandas as pd

    @study.generator
    def g(replicate):
        return {"truth": {"a": 1, "b": 2}, "shift": replicate}

    @study.method
    def both(shift):
        assert shift != 1
        return {"estimate": pd.Series({"b": 2 + shift, "a": 1}), "se": {"a": 1, "b": 3}, "se_df": 5}

    @study.method
    def one():
        return {"estimate": {"b": 0}}

    @study.metric
    def size(estimate):
        return dict(estimate)
    """
    runs = project.write(body, "replicates=3", generator=False).run()
    table = (
        project.table("estimates").query("method == 'both'").fillna({"estimand": "-"}).fillna(-1)
    )
    assert table[["replicate", "estimand", "truth", "estimate", "se", "se_df"]].values.tolist() == [
        [0, "a", 1, 1, 1, 5],
        [0, "b", 2, 2, 3, 5],
        [1, "-", -1, -1, -1, -1],
        [2, "a", 1, 1, 1, 5],
        [2, "b", 2, 4, 3, 5],
    ]
    bias = project.table("summary").query("measure == 'bias'")
    assert bias[["method", "estimand", "value", "n_failed"]].values.tolist() == [
        ["both", "a", 0, 1],
        ["both", "b", 1, 1],
        ["one", "b", -2, 0],
    ]
    assert runs["size[b]"].tolist()[2:] == [4, 0, 0, 0]
    project.write(MEAN).run()
    assert not (project.results / "estimates.parquet").exists()


def test_arrays_and_models_are_stored_on_request(project):
    body = """
    @study.method(options=Options(keep=["grid", "model"]))
    def m(n):
        return {"grid": np.arange(2 * n).reshape(n, 2), "model": {"n": n}, "other": np.ones(2)}
    """
    runs = project.write(body).run()
    assert "other" not in runs
    assert np.stack(runs["grid"].iloc[-1]).tolist() == np.arange(20).reshape(10, 2).tolist()
    assert pickle.loads(runs["model"][0]) == {"n": 5}


def test_stored_data_are_those_that_the_methods_saw(project):
    runs = project.write(MEAN, "replicates=40, store_data=True").run()
    data = pd.concat(map(pd.read_parquet, project.results.glob("data/*.parquet")))
    means = data.sort_values(["n", "replicate"])["x"].map(np.mean)
    assert means.tolist() == runs["estimate"].tolist()
    project.write(MEAN, "replicates=40, seed=2").run()
    assert not list(project.results.glob("data/*.parquet"))


@pytest.mark.slow
def test_an_estimator_is_a_method_in_one_line(project):
    body = """
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import Ridge

    @study.generator
    def line(rng):
        X = rng.normal(size=(20, 1))
        return {"X": X, "y": 3 * X[:, 0], "X_test": np.ones((1, 1))}

    study.estimator("ridge", Ridge(), alpha=[1e-9, 1e9])
    study.estimator("trees", ExtraTreesRegressor(n_estimators=2))

    @study.metric
    def at_one(prediction):
        return prediction[0]
    """
    runs = project.write(body, "replicates=2", generator=False).run()
    assert runs.query("alpha < 1")["at_one"].tolist() == pytest.approx([3, 3])
    project.same(runs, project.run(out="again"))
    assert project.edit("n_estimators=2", "n_estimators=3").to_do() == {"trees": 2}


def test_collecting_in_small_batches_changes_nothing(project, monkeypatch):
    body = MEAN + "@study.method(k=[1, 2])\ndef other(x, k):\n    return {'estimate': x[k]}"
    runs, summary = project.write(body, "replicates=50").run(), project.table("summary")
    monkeypatch.setattr("simstudy.engine.collect.BATCH_VALUES", 300)
    (project.results / "runs.parquet").unlink()
    project.same(project.run(), runs)
    assert pq.read_metadata(project.results / "runs.parquet").num_row_groups > 5
    pd.testing.assert_frame_equal(project.table("summary"), summary)


def test_outputs_that_come_and_go_are_stored_and_scored(project):
    body = """
    import pandas as pd

    FIXED = np.random.default_rng(0)
    BETA = FIXED.normal()

    @study.generator
    def g(replicate):
        return {"clipped": max(0, replicate - 2.5), "extra": BETA if replicate == 4 else None}

    @study.method(k=range(8), options=Options(keep="chosen"))
    def m(k, replicate):
        return {"chosen": ["x1"] * (replicate % 2)} | ({"width": 2.0} if k == 5 else {})

    @study.metric
    def half(width):
        return width / 2

    @study.metric
    def nothing():
        return np.ma.masked
    """
    runs = project.write(body, "replicates=6, store_data=True", generator=False).run()
    assert runs.dropna(subset="half")["k"].tolist() == [5] * 6
    assert runs["nothing"].isna().all()
    assert list(map(pickle.loads, runs["chosen"][:2])) == [[], ["x1"]]
    data = pd.read_parquet(project.results / "data/g.parquet")
    assert (data["clipped"].tolist(), data["extra"].count()) == ([0, 0, 0, 0.5, 1.5, 2.5], 1)


def test_the_null_may_be_given_by_estimands_of_any_type(project):
    body = "@study.method\ndef m():\n    return {'estimate': {0: 5, 1: 5}, 'se': 1}"
    project.write(body, "replicates=3, null={0: 0, 1: np.int64(5)}").run()
    assert project.table("summary").query("measure == 'power' and n == 5")["value"].tolist() == [
        1,
        0,
    ]


def test_text_of_the_users_own_class_is_stored_as_text(project):
    body = """
    import enum
    class Verdict(enum.StrEnum):
        KEEP = "keep"

    @study.method
    def m():
        return {"verdict": Verdict.KEEP}
    """
    assert set(project.write(body).run()["verdict"]) == {"keep"}
