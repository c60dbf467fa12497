"""Running Snakemake on a study, behind a progress bar."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from time import monotonic
from typing import IO, Any

from simstudy.engine import slurm
from simstudy.engine.progress import Progress
from simstudy.engine.supervisor import say
from simstudy.storage import write_atomically
from simstudy.store import claims
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError
from simstudy.study.places import WORKFLOWS, python_path
from simstudy.workflow import marks, ticket
from simstudy.workflow.settings import RuleSettings

# With any of these, Snakemake's own log is what the user wants to see.
TALKATIVE = {
    *("-n", "--dry-run", "--dryrun", "-p", "--printshellcmds", "-np", "-pn", "--verbose"),
    *("--lint", "--report", "--touch", "-t", "--unlock"),
}
ELSEWHERE = {"--executor", "-e", "--profile"}
LOG_LINES = 25
LOOK_LOCALLY, LOOK_ON_CLUSTER = 0.25, 2.0  # Seconds between two looks at the progress.
CANCELLING = 120  # Seconds for Snakemake to cancel its jobs.
FLEETING = ("completing", "to submit")


class Launch:
    """Call it with a study."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.flags = {word.partition("=")[0] for word in args.snakemake}
        self.talkative = bool(TALKATIVE & self.flags)
        self.remote = bool(args.slurm or ELSEWHERE & self.flags)
        if args.slurm:
            _check_slurm()
        if {"--config", "-C"} & self.flags:
            raise StudyError("In place of --config, use --replicates, --seed, --out and the like.")

    def __call__(
        self, study: Definition, replicates: int | None, until: Any, first: bool, report: bool
    ) -> bool:
        """Bring the study up to date. False if the user's flags told Snakemake to stop short."""
        args, name = self.args, uuid.uuid4().hex[:16]
        settings = RuleSettings(
            studies=(str(study.file),),
            out=str(args.out),
            seed=args.seed,
            replicates=replicates,
            keep_going=args.keep_going,
            retry_failed=args.retry_failed and first,
            check=first and not args.no_check,
            minutes=args.minutes,
            account=args.account,
            partition=args.partition,
            ticket=name,
            launcher=os.getpid(),
            until=until,
            no_report=args.no_report or not report,
        )
        work = ticket.work_folder(args.out, study.name)
        path = work.parent / "snakemake.log"
        if not self.talkative and (work.parent / slurm.SUBMITTED).exists():
            with claims.lock(work.parent):  # Snakemake would wait too, but unseen.
                slurm.take_over(work.parent, say)
        with tempfile.TemporaryFile() as log:
            try:
                command = self._command(settings, force=args.forceall and first)
                status = self._watch(command, study, work / name, None if self.talkative else log)
            finally:
                log.seek(0)
                said = log.read()
                if executed := (work / name).exists():
                    write_atomically(path, said)
        if status:
            lines = said.decode(errors="replace").splitlines()
            ours = next((i for i, line in enumerate(lines) if line.startswith("simstudy: ")), None)
            tail = "\n".join(lines[-LOG_LINES:])
            where = f"; its log is {path}" if executed else ""
            raise StudyError(
                "\n".join(marks.problems_of(work / name))
                or ("\n".join(lines[ours:]).removeprefix("simstudy: ") if ours is not None else "")
                or f"{tail}\nSnakemake failed{where}. Finished runs are kept."
            )
        return executed and ticket.Ticket.read(work, name).has_tables()

    def _command(self, settings: RuleSettings, force: bool) -> list[str]:
        args = self.args
        command = [sys.executable, "-P", "-m", "snakemake", "--config", settings.as_config()]
        command += ["--snakefile", str(WORKFLOWS / "rules.smk"), "--workflow-profile", "none"]
        command += ["--scheduler", "greedy", "--nolock", "--rerun-incomplete"]
        if args.slurm:
            command += ["--profile", str(WORKFLOWS / "profiles" / "slurm")]
        if args.jobs:
            command += ["--jobs", args.jobs]
        elif not self.remote:
            command += ["--cores", "all"]
        return [*command, *["--forceall"] * force, "--nocolor", *args.snakemake]

    def _watch(
        self, command: list[str], study: Definition, folder: Path, log: IO[bytes] | None
    ) -> int:
        """Snakemake's exit status. It has its own process group, away from a terminal's signals."""
        # A shell's background job ignores SIGINT. Snakemake must not inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        env = os.environ | {"PYTHONPATH": python_path()}
        with (
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stderr=log, env=env, process_group=0
            ) as snakemake,
            _leaving_jobs_on_hangup(snakemake) if self.remote else nullcontext(),
            closing(_Bar(study.name, folder)) as bar,
        ):
            try:
                while snakemake.poll() is None:
                    with suppress(subprocess.TimeoutExpired):
                        snakemake.wait(LOOK_ON_CLUSTER if self.remote else LOOK_LOCALLY)
                    if not self.talkative:
                        bar.look()
            except KeyboardInterrupt:
                if self.remote and snakemake.poll() is None:
                    say(["\nCancelling the jobs, which store their finished runs first."])
                _interrupt(snakemake)
                raise
        return snakemake.returncode


class _Bar:
    """The runs that a ticket's jobs have computed, and beside them the state of the queue."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self._bar: Progress | None = None
        self._jobs: dict[str, Any] = {}
        self._queue = ""

    def look(self) -> None:
        if not self._jobs:
            self._jobs = marks.jobs_of(self.folder)
            say(self._jobs.get("notices", "").splitlines())
        queue, total = marks.queue_of(self.folder), self._jobs.get("runs")
        if not total:
            if queue and queue != self._queue and not queue.endswith(FLEETING):
                say([f"{self.name}: jobs: {queue}"])
            self._queue = queue
            return
        self._bar = self._bar or Progress(self.name, total)
        self._bar.show(sum(marks.progress_by_job(self.folder).values()), queue and f"jobs: {queue}")

    def close(self) -> None:
        if self._bar is not None:
            with suppress(OSError):
                self._bar.close()


def _check_slurm() -> None:
    if not shutil.which("sbatch"):
        raise StudyError("--slurm needs Slurm, but sbatch is not on the PATH.")


@contextmanager
def _leaving_jobs_on_hangup(snakemake: subprocess.Popen[bytes]) -> Iterator[None]:
    """When the login drops, end Snakemake before it can cancel anything. `nohup` is respected."""

    def hang_up(*_: object) -> None:
        snakemake.kill()
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before if before == signal.SIG_IGN else hang_up)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


def _interrupt(snakemake: subprocess.Popen[bytes]) -> None:
    """Pass Ctrl-C on, once, and wait for the jobs to be cancelled, however often it is pressed."""
    with suppress(ProcessLookupError):
        os.killpg(snakemake.pid, signal.SIGINT)
    deadline = monotonic() + CANCELLING
    while snakemake.poll() is None and monotonic() < deadline:
        with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
            snakemake.wait(1)
    snakemake.kill()
