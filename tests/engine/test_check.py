"""What no key can see is caught by recomputing a few stored runs."""

import json
from pathlib import Path

import pytest

from simstudy import StudyError

# A computed name in a copy of the environment stands for any input that no key sees.
HIDDEN = """
import os

def hidden(name):
    return float(dict(os.environ)[name.upper()])

@study.setup
def constants():
    return {"shift": hidden("setup")}

@study.generator(n=[3, 4])
def normal(rng, n, shift):
    return {"x": rng.normal(size=n) + shift + hidden("data"), "truth": 0.0}

@study.method
def first(x, replicate):
    return {"estimate": x[0] * hidden("method") / (replicate - hidden("fails"))}

@study.method
def second(x):
    return {"estimate": x[1]}

@study.metric
def score(estimate):
    return estimate + hidden("metric")
"""


@pytest.fixture
def stored(project, monkeypatch):
    for name in ("SETUP", "DATA", "METHOD", "METRIC"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("FAILS", "-1")
    return project.write(HIDDEN, generator=False)


def refitted(before, after):
    return set(after["method"][after["run_seconds"] != before["run_seconds"]])


@pytest.mark.parametrize(
    ("name", "methods", "said"),
    [
        ("SETUP", {"first", "second"}, "setup 'constants' now gives another 'shift'"),
        ("DATA", {"first", "second"}, "no longer repeat"),
        ("METHOD", {"first"}, "method 'first' no longer repeat"),
        ("METRIC", set(), "metric 'score' no longer repeat"),
    ],
)
def test_a_difference_recomputes_what_it_touches(stored, monkeypatch, capsys, name, methods, said):
    before = stored.run()
    monkeypatch.setenv(name, "2")
    stored.same(stored.run(check=False), before)
    after = stored.run()
    assert said in capsys.readouterr().err
    assert refitted(before, after) == methods
    stored.same(after, stored.run(out="fresh"))


FLAKY = """
import os

@study.method
def flaky(x, replicate):
    if replicate in (2, 4) and "broken".upper() in dict(os.environ):
        raise {error}
    return {{"estimate": x[0]}}
"""


@pytest.mark.parametrize(
    ("error", "wishes"),
    [("OSError", {}), ("MemoryError", {}), ("OSError", {"check": False, "retry_failed": True})],
)
def test_failures_that_have_gone_are_computed_again_alone(project, monkeypatch, error, wishes):
    monkeypatch.setenv("BROKEN", "1")
    before = project.write(FLAKY.format(error=error)).run()
    monkeypatch.delenv("BROKEN")
    after = project.run(**wishes)
    assert set(after["run_status"]) == {"ok"}
    assert set(after["replicate"][after["run_seconds"] != before["run_seconds"]]) == {2, 4}


def test_a_success_beats_a_failure_that_the_machine_caused(project, monkeypatch):
    plan = project.write(FLAKY.format(error="MemoryError")).plan()
    for broken in (True, False, True):
        monkeypatch.setenv("BROKEN", "1") if broken else monkeypatch.delenv("BROKEN")
        with project.supervisor() as supervisor:
            supervisor.compute(plan, plan.missing)
    assert set(project.run(check=False)["run_status"]) == {"ok"}


def to_another_processor(record):
    for block in record["blocks"]:
        block[-1] = json.dumps({"processor": "Z80", "blas": "-"})


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "methods"), [("1.00000000001", set()), ("2", {"first"})])
def test_another_processors_runs_are_kept_over_rounding_only(stored, monkeypatch, factor, methods):
    before = stored.run()
    stored.rewrite_chunks(to_another_processor)
    monkeypatch.setenv("METHOD", factor)
    assert refitted(before, stored.run()) == methods


def test_report_and_plan_compute_no_run(project):
    body = "@study.method\ndef m(x):\n    open('called', 'w').close()\n    return {'a': x[0]}"
    project.write(body + "\n@study.figure\ndef f(runs):\n    return runs.head(1)[['a']]").run()
    Path("called").unlink()
    project.command("report", "toy")
    project.command("plan", "toy")
    assert not Path("called").exists()


def test_a_passing_error_in_the_check_stops_the_run_and_loses_nothing(stored, monkeypatch):
    before = stored.run()
    monkeypatch.delenv("METHOD")
    with pytest.raises(StudyError, match=r"(?s)A stored run now fails.*KeyError"):
        stored.run()
    monkeypatch.setenv("METHOD", "1")
    assert refitted(before, stored.run()) == set()


def test_the_check_picks_a_run_that_worked_however_many_failed(project, monkeypatch):
    body = """
    import os

    @study.method
    def m(n, replicate):
        assert (n, replicate) == (10, 3)
        return {"estimate": float(dict(os.environ)["unseen".upper()])}
    """
    project.write(body, "replicates=200")
    for value in (1, 2, 3):
        monkeypatch.setenv("UNSEEN", str(value))
        assert project.run(keep_going=True)["estimate"].dropna().tolist() == [value]
