"""The steps as a node takes them, with the faults that one machine cannot show by itself."""

import errno
import fcntl
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from simstudy.store import claims
from simstudy.study.design import Task
from simstudy.study.errors import StudyError
from simstudy.workflow import jobs, marks
from simstudy.workflow.due import Due, Invocation
from simstudy.workflow.settings import RuleSettings
from simstudy.workflow.ticket import Ticket, dump

STUDY = """
@study.method
def mean(x):
    return {"estimate": x.mean()}
"""
ON_CLUSTER = Invocation(executes=True, local=False, forced=False, cores=1, retries=2, latency=20)


def issue_ticket(supervisor):
    due = Due(supervisor, RuleSettings(), ON_CLUSTER)
    due.claim.close()
    return due.ticket


def test_a_job_resumes_its_ticket_outlasts_the_next_and_late_chunks_are_awaited(project):
    expected = project.write(STUDY, "replicates=10").run(out="local")
    with project.supervisor() as supervisor:
        ticket = issue_ticket(supervisor)
        plan = jobs.Plan(supervisor.design(None, None))
        dump(plan, ticket.folder / "plan.pickle")
        dump(plan.missing, ticket.folder / "tasks-0.pickle")
        marks.Progress(ticket.folder, "0")
        supervisor.compute(plan, [Task(0, (0,), range(2, 6))])  # By an earlier attempt.
        issue_ticket(supervisor)
        jobs.fit(supervisor, Ticket.read(ticket.folder.parent, ticket.name), "0")
        assert marks.progress_by_job(ticket.folder) == {"0": 20}
        assert sum(block.size for chunk in project.plan().chunks for block in chunk.blocks) == 20

        late = project.chunks().pop()
        threading.Timer(0.3, late.rename("elsewhere").rename, [late]).start()
        jobs.collect(supervisor, ticket, "")
    project.same(project.table(), expected)


@pytest.mark.parametrize("death", ["os.kill(os.getpid(), 9)", "bytes(1 << 60)"])
def test_want_of_memory_is_recorded_only_on_the_last_attempt(project, death):
    project.write(f"import os\n@study.method\ndef hungry(x):\n    {death}", "replicates=1")
    with project.supervisor() as supervisor:
        ticket, design = issue_ticket(supervisor), supervisor.design(None, None)
    task = Task(0, (0,), range(1))
    with ticket.pool(1, [], attempt=2) as pool, pytest.raises(ChildProcessError, match="memory"):
        list(pool[0].pieces(design, task))
    with ticket.pool(1, [], attempt=3) as pool:
        assert [len(piece.failures) for piece in pool[0].pieces(design, task)] == [1]


def test_a_file_system_without_locks_is_explained(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(StudyError, match=r"no file locks.*--out"), claims.lock(tmp_path):
        pass


@pytest.mark.slow
def test_another_executor(project):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    expected = project.write(STUDY).run(out="local")
    Path("submit.py").write_text(
        "import subprocess, sys\n"
        "print(subprocess.Popen(['bash', sys.argv[1]], stdout=subprocess.DEVNULL).pid)"
    )
    submit = subprocess.list2cmdline([sys.executable, "submit.py"])
    generic = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit]
    quick = ["--seconds-between-status-checks", "1", "--jobs", "2", "--no-report"]
    project.command("run", "toy", *generic, *quick)
    project.same(project.table(), expected)
    assert "localrule collect" in (project.results / "snakemake.log").read_text()
