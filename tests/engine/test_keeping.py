"""Finished work is kept, in few files and little memory, and for one study file only."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from simstudy import StudyError

SLOW = """
import subprocess, time

@study.method
def slow(x, n, replicate):
    time.sleep(0.05 if replicate < 12 else 0)
    if replicate >= 12 and n == 5:
        try:
            subprocess.run(["sh", "-c", "echo $$ > sleeper; exec sleep 60"])
        except:  # The interruption must not pass for a fit that failed.
            return {"estimate": np.nan}
    with open("done", "a") as done:
        print(n, replicate, file=done)
    return {"estimate": x[0]}
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_keeps_finished_runs_and_leaves_no_process(project, name):
    project.write(SLOW, "replicates=40")
    run = project.start("run", "toy", "-j1", preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    wait_for(Path("sleeper").exists)
    family = psutil.Process(run.pid).children(recursive=True)
    os.kill(run.pid, signal.Signals[name])
    run.communicate(timeout=30)
    wait_for(lambda: not any(map(is_alive, family)))
    if name != "SIGKILL":
        finished = len(set(Path("done").read_text().splitlines()))
        assert 80 - project.to_do()["slow"] == finished >= 12


def test_saving_often_leaves_few_files(project, monkeypatch):
    monkeypatch.setattr("simstudy.engine.keeper.SAVE_SECONDS", 0.05)
    body = "import time\n@study.method\ndef m(x):\n    time.sleep(0.02)\n    return {'a': x[0]}"
    assert len(project.write(body, "replicates=50").run()) == 100
    assert len(project.chunks()) == 2  # the pilot's, and one more


PEAK = """
import psutil

class Model:
    def __init__(self, value):
        self.draws = np.full(2_500_000, value)

@study.method(k=range(4), options=Options(batch={batch}))
def m(x, replicate):
    return {returned}

@study.metric(options=Options(varies=True))
def megabytes(model):
    return psutil.Process().memory_info().rss / 1e6
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("batch", "returned"),
    [
        (False, "{'model': Model(x[0])}"),
        (False, "{'model': Model(x[0]) if replicate > 1 else 0}"),
        (True, "[{'model': Model(one[0])} for one in x]"),
    ],
    ids=["object", "late", "batched"],
)
def test_memory_follows_a_run_and_not_a_block(project, batch, returned):
    body = PEAK.format(batch=batch, returned=returned).replace("range(4)", "range(2)")
    runs = project.write(body, "replicates=1").edit("n=[5, 10]", "n=5").run(replicates=30)
    assert runs["megabytes"].max() < 400


def test_a_large_setup_output_is_private_without_being_copied(project):
    body = """
    @study.setup
    def population():
        return {"big": {"values": np.zeros(1_000_000)}}

    @study.method
    def m(big):
        values = big["values"]
        values[0] += 1
        return {"seen": values[0], "copied": values.flags.owndata}
    """
    assert project.write(body).run()[["seen", "copied"]].values.tolist() == [[1, False]] * 12


def test_two_files_with_one_name_do_not_touch_each_others_results(project):
    before = project.write("@study.method\ndef m(x):\n    return {'a': x[0]}").run()
    Path("other.py").write_text(project.file.read_text().replace("x[0]", "x[1]"))
    with pytest.raises(StudyError, match=r"holds the results of toy\.py"):
        project.run(study="other")
    assert "holds the results" in project.command("clean", "other", status=1)
    project.same(project.table(), before)
    project.file.unlink()  # as when the file is renamed
    assert not project.run(study="other")["a"].equals(before["a"])


def test_clean_keeps_the_runs_of_another_environment(project, monkeypatch):
    project.write(
        "import os\nK = int(os.environ['K'])\n@study.method\ndef m(x):\n    return {'a': x[K]}"
    )
    for variant in "01":
        monkeypatch.setenv("K", variant)
        project.run()
    assert "Deleted 0" in project.command("clean", "toy")
