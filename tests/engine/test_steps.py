"""Steps between the generator and the methods, and setups that take a generator's factors."""

from pathlib import Path

import pytest

from simstudy import StudyError

STEPS = """
@study.step(m=[2, 3], options=Options(keep="draws"))
def resample(rng, x, m, replicate):
    with open("calls", "a") as calls:
        calls.write(".")
    assert replicate != 4
    return {"draws": rng.choice(x, (m, len(x))), "check": rng.random()}

@study.step(power=[1, 2])
def average(draws, power):
    return {"means": draws.mean(axis=1) ** power}

@study.method
def pooled(means, m):
    return {"estimate": means.mean(), "size": len(means) - m}

@study.method(k=[0, 1])
def single(draws, k):
    return {"estimate": draws[k].mean()}

@study.method
def plain(x):
    return {"estimate": x.mean()}
"""


def test_only_methods_that_take_a_steps_outputs_get_its_factors_and_failures(project):
    runs = project.write(STEPS).run(jobs=2)
    cells = runs.query("n == 5 and replicate == 0").groupby("method")
    assert cells[["m", "power", "k"]].nunique().values.tolist() == [[0, 0, 0], [2, 2, 0], [2, 0, 2]]
    assert cells.size().tolist() == [1, 4, 4]
    failed = runs.query("run_status != 'ok'")
    assert failed.equals(runs.query("replicate == 4 and method != 'plain'"))
    assert failed["run_message"].str.startswith("step 'resample'").all()
    assert set(runs["size"].dropna()) == {0}
    shared = runs.dropna(subset="check").groupby(["n", "replicate", "m"])["check"]
    assert (shared.nunique() == 1).all()
    assert shared.first().is_unique
    compared = project.table("summary").query("measure == 'precision_gain'")["compared_with"]
    assert set(compared) == {"plain"}


def test_a_new_analysis_reuses_kept_outputs_and_an_edit_reaches_only_its_takers(project):
    project.write(STEPS, "replicates=4").run()
    Path("calls").unlink()
    added = "@study.method\ndef widest(draws):\n    return {'estimate': draws.max()}\n"
    runs = project.write(STEPS + added, "replicates=4").run(check=False)
    assert not Path("calls").exists()
    project.same(runs, project.run(out="fresh"))
    assert project.edit("** power", "** -power").to_do() == {"pooled": 32}


def test_a_step_runs_about_once_for_all_its_methods(project):
    project.write(STEPS.replace(', options=Options(keep="draws")', ""), "replicates=200").run()
    assert 800 <= len(Path("calls").read_text()) < 900


def test_a_batched_step_gives_the_numbers_of_a_plain_one(project):
    method = "@study.method\ndef m(u):\n    return {'estimate': u}\n"
    plain = "@study.step(k=[1, 2])\ndef s(rng, k):\n    return {'u': k * rng.random()}\n"
    batched = (
        "@study.step(k=[1, 2], options=Options(batch=True))\n"
        "def s(rng, k):\n    return {'u': [a * r.random() for r, a in zip(rng, k)]}\n"
    )
    project.same(project.write(plain + method).run(), project.write(batched + method).run())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("average(draws,", "average(drawz,", "step 'average' takes 'drawz'"),
        ("replicate != 4", "False", "step 'resample' failed in all"),
        ("k=[0, 1]", "m=[0, 1], k=0", "used twice"),
        ("pooled(means,", "pooled(meanz,", "method 'pooled' takes 'meanz'.*mean 'means'"),
    ],
)
def test_mistakes_in_steps_are_named(project, old, new, message):
    with pytest.raises(StudyError, match=message):
        project.write(STEPS).edit(old, new).run()


def test_a_setup_runs_once_a_level_and_a_new_level_computes_only_itself(project):
    body = """
    @study.setup
    def design(rng, n):
        return {"z": rng.normal(size=n)}

    @study.setup
    def target(z):
        return {"truth": z.mean()}

    @study.generator(n=[3, 4], sd=[1, 2])
    def g(rng, z, sd):
        return {"y": z + rng.normal(0, sd, len(z))}

    @study.method
    def m(y, z):
        return {"estimate": y.mean(), "length": len(z)}
    """
    runs = project.write(body, generator=False).run()
    assert runs["length"].equals(runs["n"])
    assert runs.groupby("n")["truth"].nunique().tolist() == [1, 1]
    assert runs["truth"].nunique() == 2
    assert project.edit("n=[3, 4]", "n=[3, 4, 5]").to_do() == {"m": 12}
    assert project.edit("z.mean()", "z.sum() / len(z)").to_do() == {"m": 12}  # the same content


def test_a_method_may_return_a_table_with_a_row_an_estimand(project):
    body = """
    import pandas as pd

    @study.method
    def table(x):
        return pd.DataFrame({"estimate": x[:2], "se": 1.0}, index=["a", "b"])

    @study.method
    def dicts(x):
        return {"estimate": {"a": x[0], "b": x[1]}, "se": 1.0}
    """
    project.write(body).run()
    by_method = dict(list(project.table("estimates").groupby("method")))
    columns = ["estimand", "estimate", "se"]
    assert (
        by_method["table"][columns].values.tolist() == by_method["dicts"][columns].values.tolist()
    )


def test_a_name_that_a_step_begins_to_return_reaches_the_methods(project):
    body = """
    @study.setup
    def settings():
        return {"weighted": False}

    @study.step
    def weights(weighted):
        return {"base": 1} | ({"w": 2.0} if weighted else {})

    @study.method
    def m(w=1.0):
        return {"estimate": w}
    """
    project.write(body).run()
    assert set(project.edit("False", "True").run()["estimate"]) == {2}
    project.edit("@study.step", "@study.step(on=[0, 1])").edit("(weighted)", "(on)")
    assert project.edit("if weighted", "if on").run().groupby("on")["estimate"].max().tolist() == [
        1,
        2,
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("end", "status"), [("time.sleep(99)", "timeout"), ("os._exit(1)", "crashed")]
)
def test_a_step_that_hangs_or_crashes_when_first_tried_is_a_row(project, end, status):
    body = f"""
    import os, time

    @study.step
    def s(x, n, replicate):
        if (n, replicate) == (5, 0):
            {end}
        return {{"y": x}}

    @study.method
    def m(y):
        return {{"estimate": y[0]}}
    """
    runs = project.write(body, "replicates=2, timeout=0.5").run()
    assert runs["run_status"].tolist() == [status, "ok", "ok", "ok"]
