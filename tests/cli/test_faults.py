"""After any fault, the same command finishes with the same numbers and keeps every chunk.

SIMSTUDY_SLOW=1 SIMSTUDY_KILLS=100 asks for the long form of the kill test.
"""

import os
import random
import resource
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest

KILLS = int(os.environ.get("SIMSTUDY_KILLS", "4"))
SLOW = """
import time

@study.method(k=[1, 2])
def slow(rng, x, k):
    time.sleep(0.01)
    return {"estimate": k * x.mean() + rng.random()}
"""
RUN = ["run", "toy", "-j2", "--minutes", "0.01", "--no-report"]
OURS = {"simstudy.engine.serve", "simstudy.workflow"}


@pytest.fixture
def study(project):
    project.expected = project.write(SLOW, "replicates=60").run(out="undisturbed")
    return project


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def group_of(process):
    """The processes of this command that are still alive."""
    alive = []
    for other in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                alive.append(other)
    return alive


def finish(study):
    kept = {path: path.read_bytes() for path in study.chunks()}
    study.command(*RUN)
    study.same(study.table(), study.expected)
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert sum(block.size for chunk in study.plan().chunks for block in chunk.blocks) == 240


def strike(process, fault, rng):
    """Whether the fault found something to strike."""
    if fault == "worker":
        workers = [p for p in group_of(process) if OURS.intersection(p.cmdline())]
        for worker in rng.sample(workers, min(1, len(workers))):
            worker.kill()
        return bool(workers)
    os.killpg(process.pid, signal.SIGKILL if fault == "group" else signal.SIGINT)
    return True


@pytest.mark.slow
def test_kills_at_random_moments(study):
    rng, struck = random.Random(1), 0
    while struck < KILLS:
        fault = ["group", "worker", "ctrl-c", "group"][struck % 4]
        with_snakemake = rng.random() < 0.4  # Any flag of Snakemake's hands the run to it.
        process = study.start(*RUN, *["--quiet"] * with_snakemake)
        with suppress(psutil.TimeoutExpired):
            psutil.Process(process.pid).wait(rng.uniform(0.1, 6 if with_snakemake else 2))
        with suppress(psutil.Error, ProcessLookupError):
            struck += process.poll() is None and strike(process, fault, rng)
        process.communicate(timeout=120)
        wait_for(lambda: not group_of(process))  # noqa: B023
        if (study.results / "runs.parquet").exists():
            study.same(study.table(), study.expected)
            finish(study)
            shutil.rmtree(study.results)
        if rng.random() < 0.3:
            shutil.rmtree(".snakemake", ignore_errors=True)
    finish(study)


@pytest.mark.slow
def test_a_second_run_is_refused_and_an_edit_does_not_reach_the_first(study):
    first = study.start(*RUN)
    wait_for(lambda: (study.results / ".holder").exists())
    os.kill(first.pid, signal.SIGSTOP)
    time.sleep(1)  # Both of its workers have read the file by now.
    study.edit("k * x.mean()", "-1")
    assert "Another run" in study.command(*RUN, status=1)
    os.kill(first.pid, signal.SIGCONT)
    said, _ = first.communicate(timeout=120)
    assert first.returncode == 0, said
    study.same(study.table(), study.expected)
    assert study.to_do() == {"slow": 240}


@pytest.mark.slow
def test_a_write_that_finds_no_room_loses_nothing(study):
    body = """
    @study.method(options=Options(keep="big"))
    def m(rng):
        return {"big": rng.random(9000)}
    """
    before = study.write(body).run(replicates=2)
    kept = study.chunks()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert "Free some space" in study.command(*RUN, status=1, preexec_fn=little_room)
    study.same(study.table(), before)
    assert not list(study.results.rglob("*.tmp"))
    study.command(*RUN)
    assert kept < study.chunks()
    study.same(study.table(), study.run(out="roomy"))
