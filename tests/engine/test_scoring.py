"""Scoring apart from fitting; a study's own measures; and exclusions."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from simstudy import StudyError

FITTED = """
import pandas as pd

@study.method(k=[1, 2], options=Options(keep=["kept"]))
def m(rng, x, k, replicate):
    open("called", "w").close()
    assert replicate != 3
    return {
        "estimate": pd.Series(x[:2], pd.Index(["b", "a"], name="term"), "float32", "a name"),
        "se": np.float32(0.3) if replicate != 4 else np.nan,
        "se_df": 4,
        "count": np.int8(k) if replicate % 2 else k,
        "kept": x.astype(np.float32),
        "model": {"slope": rng.random()},
    }

@study.metric
def old(count):
    return 1 / (count - 1.0)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric",
    [
        "(estimate, truth):\n    return (estimate - truth).abs().cumsum()",
        "(estimate):\n    return estimate.reset_index().set_index('term')['a name'] / 3",
        "(se, count):\n    return se / 7 + len(type(count).__name__)",
        "(kept, x, rng):\n    return kept.sum() / 3 - x.sum() + rng.random()",
        "(lower, upper):\n    return upper - lower",
    ],
    ids=["series", "its names", "types", "kept and regenerated", "derived limits"],
)
def test_a_new_metric_calls_no_method_and_gives_the_numbers_of_a_fresh_run(project, metric):
    project.write(FITTED).run()
    Path("called").unlink()
    runs = project.write(f"{FITTED}@study.metric\ndef new{metric}").run(check=False)
    assert not Path("called").exists()
    project.same(runs, project.run(out="fresh"))
    if "lower" in metric:
        width = 2 * float(np.float32(0.3)) * stats.t.ppf(0.975, 4)
        assert runs["new[a]"].dropna().tolist() == pytest.approx([width] * 16)


def test_a_removed_metric_takes_its_failures_with_it(project):
    assert "metric 'old'" in "".join(project.write(FITTED).run()["run_message"])
    assert project.edit("@study.metric\n", "").to_do() == {}
    assert "metric 'old'" not in "".join(project.run()["run_message"])


@pytest.mark.slow
def test_plan_says_which_keep_would_avoid_a_refit(project):
    project.write(FITTED).run()
    project.write(FITTED + "@study.metric\ndef new(model):\n    return model['slope']")
    ((*_, reason),) = project.plan().reasons()
    assert "needs a refit" in reason
    assert "Options(keep=['model'])" in reason
    project.same(project.run(), project.run(out="fresh"))


@pytest.mark.slow
def test_an_estimators_small_prediction_is_kept_for_later_metrics(project):
    body = """
    from sklearn.dummy import DummyRegressor

    @study.generator
    def g(rng):
        return {"X": np.ones((5, 1)), "y": rng.normal(size=5), "X_test": np.ones((3, 1))}

    study.estimator("mean", DummyRegressor())
    """
    before = project.write(body, generator=False).run()
    metric = (
        "\n    @study.metric\n    def gap(prediction, y):\n        return prediction[0] - y.mean()"
    )
    runs = project.write(body + metric, generator=False).run()
    assert runs["run_seconds"].equals(before["run_seconds"])
    assert runs["gap"].tolist() == pytest.approx([0] * 6)
    assert "prediction" not in runs


OWN = """
@study.method(k=[0, 1])
def m(x, k):
    return {"estimate": x[k], "se": abs(x[2])}

@study.method
def no_se(x):
    return {"estimate": x.mean()}

@study.measure
def upper_quartile(estimate, truth):
    return np.quantile(estimate - truth, 0.75)
"""
RULE = "@study.exclude\ndef vague(se):\n    return se > 1\n"


def test_own_measures_and_exclusions_refit_and_delete_nothing(project):
    before = project.write(OWN, "replicates=60").run()
    whole = project.table("summary")
    runs = project.write(OWN + RULE, "replicates=60").run()
    assert runs.drop(columns="run_excluded").equals(before)
    assert runs["run_excluded"].equals(runs["se"] > 1)
    assert project.table("summary_unexcluded").equals(whole)
    cell = "n == 5 and k == 1"
    kept = runs.query(f"{cell} and not run_excluded")["estimate"]
    found = project.table("summary").query(cell).set_index("measure")
    assert found.loc["upper_quartile", "value"] == pytest.approx(kept.quantile(0.75))
    assert found.loc["upper_quartile", "mcse"] > 0
    assert found.loc["bias", ["n_ok", "n_excluded"]].tolist() == [len(kept), 60 - len(kept)]
    assert "n_excluded" in project.command("compare", "toy", "upper_quartile")
    project.edit("0.75", "0.5").edit(RULE, "").run()
    assert not (project.results / "summary_unexcluded.parquet").exists()
    median = project.table("summary").query(f"{cell} and measure == 'upper_quartile'")["value"]
    assert median.item() == pytest.approx(runs.query(cell)["estimate"].median())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("vague(se)", "vague(see)", "takes 'see'.*mean 'se'"), ("se > 1", "se", "True or False")],
)
def test_a_faulty_rule_is_named_and_the_runs_are_kept(project, old, new, message):
    with pytest.raises(StudyError, match=f"exclusion 'vague'.* {message}"):
        project.write(OWN + RULE).edit(old, new).run()
    assert project.to_do() == {}
