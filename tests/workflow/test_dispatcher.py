"""Every way in which a job can end, over stand-ins for Slurm's commands and for the clock."""

import re
import shlex
from pathlib import Path

import pytest

from simstudy.engine import slurm
from simstudy.workflow import marks
from simstudy.workflow.slurm import dispatcher, limits
from simstudy.workflow.slurm.submission import Submission

FULL = "sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Batch job submission failed"


class StandIn:
    """Jobs are listed as the test says. A command in `errors` fails with that message."""

    def __init__(self, folder):
        self.now, self.ticket = 1.0, folder / "results/toy/.work/ticket"
        self.ticket.mkdir(parents=True)
        self.listed, self.accounts, self.errors, self.cancelled = {}, "", {}, []
        self.submitted, self.status_files, self.room = [], [], 99
        self.partition = "PartitionName=main Default=YES MaxTime=UNLIMITED MaxMemPerNode=UNLIMITED"

    def ask(self, name, *words, script="", settings=None):
        if name in self.errors:
            raise slurm.SlurmError(self.errors[name])
        if name == "sbatch":
            if sum(state == "PENDING|None" for state in self.listed.values()) >= self.room:
                raise slurm.SlurmError(FULL)
            self.submitted.append(dict(word.partition("=")[::2] for word in words))
            self.status_files.append(Path(*shlex.split(re.search("status > (.*)", script)[1])))
            self.listed[len(self.submitted)] = "PENDING|None"
            return f"Welcome to the cluster!\n{len(self.submitted)};main\n"
        self.cancelled += words * (name == "scancel")
        queue = "".join(f"{number}|{state}\n" for number, state in self.listed.items())
        said = {"squeue": queue, "sacct": self.accounts, "scontrol": self.partition}
        return said.get(name, "main 4000\nmain 8000\n")

    def add(self, **resources):
        resources = {"runtime": 35, "mem_mb": 2000} | resources
        self.dispatcher.open.append(Submission("fit-0", "true", resources, 1, self.ticket, "0"))
        return self.wait(1)

    def end(self, state, status=None, progress=0):
        """End the latest job. With no state, it leaves the queue."""
        self.listed[len(self.submitted)] = f"{state}|None"
        if not state:
            del self.listed[len(self.submitted)]
        if status is not None:
            self.status_files[-1].write_text(f"{status}\n")
        marks.Progress(self.ticket, "0").tell(progress)

    def wait(self, seconds):
        finished = []
        for _ in range(0, seconds, 5):
            self.now += 5
            finished += self.dispatcher.advance()
        return finished


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    cluster = StandIn(tmp_path)
    monkeypatch.setattr(slurm, "ask", cluster.ask)
    for module in (dispatcher, limits):
        monkeypatch.setattr(module, "monotonic", lambda: cluster.now)
    cluster.dispatcher = dispatcher.Dispatcher(print, latency=60, longest_pause=10)
    return cluster


@pytest.mark.parametrize("state", sorted(slurm.ENDED - {"COMPLETED", "PREEMPTED"} | {"COMPLETING"}))
def test_every_bad_end_is_reported(cluster, state):
    cluster.add()
    cluster.end(state)
    (job,) = cluster.wait(700)
    assert f"ended as {state}" in job.problem
    assert not job.hopeless


@pytest.mark.parametrize(
    ("accounts", "status", "problem"),
    [
        ("1|CANCELLED by 1000", None, "ended as CANCELLED"),
        ("1|RUNNING", None, "has left the queue"),
        ("", 1, "has left the queue"),
        ("1|COMPLETED", None, None),
        ("", 0, None),
    ],
)
def test_a_job_that_has_left_the_queue(cluster, accounts, status, problem):
    cluster.add()
    cluster.accounts = accounts
    cluster.errors |= {} if accounts else {"sacct": "Slurm accounting storage is disabled"}
    cluster.end(None, status)
    (job,) = cluster.wait(90)
    assert problem in job.problem if problem else job.problem is None


@pytest.mark.parametrize("state", ["COMPLETED", "OUT_OF_MEMORY", None])
def test_a_jobs_last_file_is_waited_for(cluster, state):
    cluster.add()
    cluster.end(state)
    assert not cluster.wait(30)
    cluster.end(state, status=0)
    assert [job.problem for job in cluster.wait(15)] == [None]


@pytest.mark.parametrize(
    ("state", "progress", "minutes"),
    [("PREEMPTED", 0, "35"), ("FAILED", 5, "35"), (None, 5, "35"), ("TIMEOUT", 5, "50")],
)
def test_a_job_that_is_cut_short_goes_on_without_a_retry(cluster, state, progress, minutes):
    cluster.partition = "PartitionName=main Default=YES MaxTime=00:50:00"
    cluster.add()
    cluster.end(state, 130, progress)
    assert not cluster.wait(30)
    assert [job["--time"] for job in cluster.submitted] == ["35", minutes]
    cluster.end("TIMEOUT", 130, progress)  # This time it gets no further.
    assert "higher limit" in cluster.wait(30)[0].problem


def test_requests_fit_the_partition_and_an_account_stays_text(cluster):
    cluster.partition += "\nPartitionName=short Default=NO MaxTime=00:30:00 MaxMemPerNode=1500"
    cluster.add(mem_mb=9000)
    cluster.add(slurm_partition="short,main", slurm_account="0123")
    asked = [(job["--time"], job["--mem"], job.get("--account")) for job in cluster.submitted]
    assert asked == [("35", "8000", None), ("30", "1500", "0123")]


@pytest.mark.parametrize(
    ("text", "minutes"), [("12:00", 12), ("01:30:00", 90), ("2-00:00:00", 2880), ("NONE", 1e999)]
)
def test_slurms_times(text, minutes):
    assert limits.minutes_in(text) == minutes


def test_a_limit_that_no_partition_states_is_learnt_and_ends_in_a_message(cluster):
    finished = cluster.add()
    while not finished:
        cluster.listed[len(cluster.submitted)] = "PENDING|QOSMaxWallDurationPerJobLimit"
        finished = cluster.wait(5)
    assert [int(job["--time"]) for job in cluster.submitted] == [35, 17, 8, 4, 2, 1]
    assert cluster.cancelled == list("123456")
    assert "QOSMaxWall" in finished[0].problem


@pytest.mark.parametrize("reason", ["BadConstraints", "launch failed requeued held"])
def test_a_job_that_would_never_start_is_withdrawn(cluster, reason):
    cluster.add()
    cluster.listed[1] = f"PENDING|{reason}"
    assert reason in cluster.wait(15)[0].problem
    assert cluster.cancelled == ["1"]


def test_a_full_queue_is_waited_for_however_long(cluster):
    cluster.room = 1
    assert not cluster.add() + cluster.add() + cluster.wait(4000)
    assert cluster.dispatcher.in_words() == "1 pending, 1 to submit (MaxSubmitJobPerUserLimit)"
    cluster.end("COMPLETED", 0)
    assert [job.problem for job in cluster.wait(15)] == [None]
    assert len(cluster.submitted) == 2


@pytest.mark.parametrize(
    ("command", "error"), [("sbatch", FULL), ("squeue", "Unable to contact slurm controller")]
)
def test_lasting_trouble_ends_in_a_message(cluster, command, error):
    cluster.errors[command] = error
    assert not cluster.add() + cluster.wait(1700)
    (job,) = cluster.wait(200)
    assert error in job.problem
    assert job.hopeless


def test_progress_takes_one_listing(tmp_path):
    for job, done in (("0", 5), ("1", 7), ("10", 1), ("1", 9)):
        marks.Progress(tmp_path, job).tell(done)
    assert marks.progress_by_job(tmp_path) == {"0": 5, "1": 9, "10": 1}
    assert [path.stat().st_size for path in (tmp_path / "progress").iterdir()] == [0, 0, 0]
