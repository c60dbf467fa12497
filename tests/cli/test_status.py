import os
import signal
import time

import numpy as np
import pandas as pd
import pytest

from simstudy.cli import main
from simstudy.engine import interim, underway
from simstudy.engine.plan import Plan
from simstudy.study.design import Task

STUDY = """
import os

@study.method(options=Options(starts=2))
def mean(rng, x):
    if x[0] > float(os.environ.get("TOY_LIMIT", 1)):
        raise ValueError("too large")
    return {"estimate": x.mean() + rng.random()}
"""


def status(capsys, *words):
    capsys.readouterr()
    assert main(["status", *words]) == 0
    return capsys.readouterr().out


def stop_after(project, tasks, seed=None):
    """As a run that is stopped once it has stored these tasks."""
    with project.supervisor() as supervisor, supervisor.claim():
        plan = Plan(supervisor.design(seed, 20))
        underway.begin(plan, supervisor.pool.origin)
        supervisor.compute(plan, tasks)


def test_the_interim_summary_has_only_leading_replicates(project, capsys, tmp_path, monkeypatch):
    own = "@study.measure\ndef largest(estimate):\n    return estimate.max()\n"
    whole = project.write(STUDY + own).run(replicates=20, seed=5, out="whole")
    tasks = [Task(0, (0,), range(12)), Task(0, (1,), range(8)), Task(0, (0, 1), range(15, 20))]
    stop_after(project, [*tasks, Task(1, (0, 1), range(1, 20))], seed=5)
    project.edit("def mean", "half an edit")
    monkeypatch.setenv("TOY_LIMIT", "3")  # Another shell has other variables.

    found = interim.Interim(underway.read(project.results), project.results, tmp_path)
    summary = pd.read_parquet(found.summarise(found.leading())).set_index("measure")
    (n,) = set(summary["n"])
    leading = whole.query(f"n == {n} and replicate < 8")
    assert summary.loc["largest", "value"] == leading["estimate"].max()
    project.same(pd.read_parquet(found.design.results / "runs.parquet"), leading)

    gaps = "replicate < 15 and replicate >= 12 - 4 * (start == start.max())"
    stored = whole.query(f"not (n == {n} and {gaps}) and not (n != {n} and replicate == 0)")
    said = status(capsys, "toy")
    assert "no run is going" in said
    assert f"{len(stored)} of 80 runs are stored (85%). The run was stopped" in said
    assert f"{np.sum(stored['run_status'] != 'ok')} failed so far" in said
    assert "too large" in said
    assert "(16 runs)" in said


def test_time_left_follows_the_pace_so_far(project, tmp_path):
    project.write("@study.method\ndef mean(x):\n    return {'estimate': x.mean()}")
    stop_after(project, [Task(0, (0,), range(5)), Task(1, (0,), range(5))])
    note = underway.read(project.results)._replace(began=time.time() - 3600)
    left = interim.Interim(note, project.results, tmp_path).seconds_left()
    assert left == pytest.approx(3 * 3600, rel=0.01)


def test_a_chunk_that_is_replaced_meanwhile_is_found_again(tmp_path, monkeypatch):
    (source := tmp_path / "chunks").mkdir()
    (old := source / "old.parquet").touch()
    copy = interim.shutil.copy2

    def replace_first(path, target):
        if old.exists():
            old.rename(source / "new.parquet")
        copy(path, target)

    monkeypatch.setattr(interim.shutil, "copy2", replace_first)
    interim._copy_chunks(source, tmp_path / "copy")
    assert os.listdir(tmp_path / "copy") == ["new.parquet"]  # noqa: PTH208


def test_before_during_and_after_a_local_run(project, capsys):
    body = """
    import os, time

    @study.method
    def mean(x):
        while os.path.exists("hold"):
            time.sleep(0.01)
        return {"estimate": x.mean()}
    """
    project.write(body)
    assert "no tables" in status(capsys, "toy")
    assert not project.results.exists()
    (hold := project.folder / "hold").touch()
    run = project.start("run", "toy", "--replicates", "7", "--no-report")
    try:
        while not underway.read(project.results):
            assert run.poll() is None, run.stdout.read()
            time.sleep(0.02)
        said = status(capsys, "toy.py")
        assert f"a run is going (process {run.pid} on" in said
        assert "0 of 14 runs" in said
    finally:
        run.send_signal(signal.SIGKILL)
        run.communicate()
    assert "no run is going" in status(capsys, "toy")
    hold.unlink()
    project.run()
    project.file.unlink()  # As for a notebook's study, the name is enough.
    said = status(capsys, "toy")
    assert "all their 12 runs" in said
    assert "empirical_se" in said or "Empirical SE" in said
