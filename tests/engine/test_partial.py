"""One bad value loses only the measures that need it."""

import numpy as np
import pytest

from simstudy import StudyError


def lost(project, method):
    summary = project.table("summary").query("n == 5 and method == @method")
    return summary.set_index(["measure", "estimand"] if summary["estimand"].any() else "measure")


def test_each_measure_uses_every_run_that_has_what_it_needs(project):
    body = """
    import math

    @study.method
    def no_se(x, replicate):
        return {"estimate": x[0], "other": 1} | ({"se": 1.0} if replicate > 1 else {})

    @study.method
    def bad_se(x, replicate):
        return {"estimate": x[0], "se": 1.0 if replicate > 1 else np.nan}

    @study.method
    def swapped(x, replicate):
        return {"estimate": x[0], "se": 1.0, "lower": 9 if replicate < 2 else -9, "upper": 8}

    @study.method
    def unbounded(x):
        return {"estimate": x[0], "se_df": np.inf, "lower": -np.inf, "upper": np.inf}

    @study.metric
    def log(replicate):
        return math.log(replicate)

    @study.metric
    def small(se):
        return se < 2
    """
    runs = project.write(body).run().query("n == 5")
    for method in ("no_se", "bad_se", "swapped"):
        found = lost(project, method)
        assert found.loc[["bias", "coverage", "log"], "n_failed"].tolist() == [0, 2, 1]
        own = runs.query("method == @method")
        assert own["run_status"].tolist() == ["partial"] * 2 + ["ok"] * 4
        assert found.loc["bias", "value"] == pytest.approx(own["estimate"].mean())
    assert lost(project, "bad_se").loc["small", ["value", "n_failed"]].tolist() == [1, 2]
    assert lost(project, "unbounded").loc["coverage", ["value", "n_failed"]].tolist() == [1, 0]
    assert lost(project, "unbounded").loc["small", "n_failed"] == 0
    messages = runs.query("replicate == 1").set_index("method")["run_message"]
    assert messages["no_se"] == "se is missing"
    assert "lower is above upper" in messages["swapped"]


BY_NAME = """
@study.generator(n=[5])
def g(rng, n):
    return {{"x": rng.normal(size=n), "truth": {{"a": 0.0, "b": 0.0}}}}

@study.method
def m(x, replicate):
    return {{"estimate": {estimate}}}

@study.metric
def positive(estimate):
    return {{name: value > 0 for name, value in estimate.items()}}
"""


@pytest.mark.parametrize(
    "second", ["{'b': x[1]} if replicate else {}", "{'b': x[1] if replicate else np.nan}"]
)
def test_an_estimand_is_lost_alone(project, second):
    project.write(BY_NAME.format(estimate=f"{{'a': x[0]}} | ({second})"), generator=False).run()
    summary = project.table("summary")
    assert summary.query("measure == 'bias'")["n_failed"].tolist() == [0, 1]
    assert summary[summary["measure"].str.startswith("positive")]["n_failed"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("estimate", "message"),
    [("{'A': 1, 'b': 1}", "estimates 'A'.*Did you mean 'a'"), ("{'x1': 1}", "matches no truth")],
)
def test_estimates_that_match_no_truth_are_a_mistake(project, estimate, message):
    with pytest.raises(StudyError, match=message):
        project.write(BY_NAME.format(estimate=estimate), generator=False).run()


def test_a_metric_that_never_works_stops_the_study_and_one_that_is_nan_is_lost(project):
    body = (
        "@study.method\ndef m(x):\n    return {'a': 1}\n@study.metric\ndef e(a):\n    return a / 0"
    )
    with pytest.raises(StudyError, match="metric 'e' failed in all"):
        project.write(body).run()
    project.edit("a / 0", "np.nan").run()
    assert np.array_equal(lost(project, "m").loc["e", ["n_ok", "n_failed"]], [0, 6])


def test_a_method_without_standard_outputs_loses_no_measure_of_them(project):
    other = "@study.method\ndef other(replicate):\n    return {'loss': 1 / replicate}\n"
    body = BY_NAME.format(estimate="{'a': x[0], 'b': x[1]}") + other
    project.write(body, generator=False).run()
    assert project.table("summary").query("method == 'other'")["n_failed"].max() == 1


def test_a_score_is_lost_if_it_may_rest_on_an_unusable_value(project):
    metrics = """
@study.metric
def both(estimate):
    return all(abs(value) < 9 for value in estimate.values())

@study.metric
def only_a(estimate):
    return abs(estimate["a"]) < 9
"""
    body = BY_NAME.format(estimate="{'a': x[0], 'b': x[1] if replicate else np.nan}")
    project.write(body + metrics, generator=False).run()
    found = project.table("summary").set_index("measure").loc[["both", "only_a"]]
    assert found[["value", "n_failed"]].values.tolist() == [[1, 1], [1, 0]]
