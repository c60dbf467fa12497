"""Running Snakemake on a study, behind a progress bar."""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil
from tqdm import tqdm

from simstudy.storage import write_atomically
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError
from simstudy.study.places import WORKFLOWS, python_path
from simstudy.workflow import ticket
from simstudy.workflow.resources import check_submittable
from simstudy.workflow.settings import Settings

# With any of these, Snakemake's own log is what the user wants to see.
TALKATIVE = {
    *("-n", "--dry-run", "--dryrun", "-p", "--printshellcmds", "-np", "-pn", "--verbose"),
    *("--lint", "--report", "--touch", "-t", "--unlock"),
}
ELSEWHERE = {"--executor", "-e", "--profile"}
LOG_LINES = 25


class Launch:
    """Call it with a study."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.flags = {word.partition("=")[0] for word in args.snakemake}
        self.talkative = bool(TALKATIVE & self.flags)
        if args.slurm:
            _check_slurm()
        if {"--config", "-C"} & self.flags:
            raise StudyError("In place of --config, use --replicates, --seed, --out and the like.")

    def __call__(
        self, study: Definition, replicates: int | None, until: Any, first: bool, report: bool
    ) -> bool:
        """Bring the study up to date. False if the user's flags told Snakemake to stop short."""
        args, name = self.args, uuid.uuid4().hex[:16]
        settings = Settings(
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
                "\n".join(ticket.problems_of(work / name))
                or ("\n".join(lines[ours:]).removeprefix("simstudy: ") if ours is not None else "")
                or f"{tail}\nSnakemake failed{where}. Finished runs are kept."
            )
        return executed and ticket.Ticket.read(work, name).has_tables()

    def _command(self, settings: Settings, force: bool) -> list[str]:
        args = self.args
        command = [sys.executable, "-P", "-m", "snakemake", "--config", settings.as_config()]
        command += ["--snakefile", str(WORKFLOWS / "rules.smk"), "--workflow-profile", "none"]
        command += ["--scheduler", "greedy", "--nolock", "--rerun-incomplete"]
        if args.slurm:
            command += ["--profile", str(WORKFLOWS / "profiles" / "slurm")]
        if args.jobs:
            command += ["--jobs", args.jobs]
        elif not args.slurm and not ELSEWHERE & self.flags:
            command += ["--cores", "all"]
        return [*command, *["--forceall"] * force, "--nocolor", *args.snakemake]

    def _watch(
        self, command: list[str], study: Definition, folder: Path, log: IO[bytes] | None
    ) -> int:
        """Snakemake's exit status. On Ctrl-C or SIGTERM it is given time to cancel its jobs."""
        env, bar = os.environ | {"PYTHONPATH": python_path()}, None
        with subprocess.Popen(command, stderr=log, env=env) as snakemake:
            try:
                while snakemake.poll() is None:
                    with suppress(subprocess.TimeoutExpired):
                        snakemake.wait(0.25)
                    if bar is not None:
                        bar.update(max(0, ticket.progress_of(folder) - bar.n))
                    elif not self.talkative and (total := ticket.jobs_of(folder).get("runs")):
                        bar = _progress_bar(study.name, total)
            except KeyboardInterrupt:
                _interrupt(snakemake)
                raise
            finally:
                if bar is not None:
                    bar.close()
        return snakemake.returncode


def _progress_bar(name: str, total: int) -> tqdm:
    every = 0.2 if sys.stderr.isatty() else 30
    large = total >= 100_000
    return tqdm(
        desc=name, total=total, unit="run", unit_scale=large, smoothing=0.05, mininterval=every
    )


def _check_slurm() -> None:
    if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
        raise StudyError("--slurm needs simstudy's extra `slurm`: pip install '.[slurm]'")
    if not shutil.which("sbatch"):
        raise StudyError("--slurm needs Slurm, but sbatch is not on the PATH.")
    check_submittable()


def _interrupt(snakemake: "subprocess.Popen[bytes]") -> None:
    """Pass the signal on, unless a terminal has sent it to the whole group already.

    Workers have groups of their own, and are stopped by their jobs.
    """
    with suppress(subprocess.TimeoutExpired):
        snakemake.wait(3)
        return
    with suppress(psutil.Error):
        for process in [parent := psutil.Process(snakemake.pid), *parent.children(recursive=True)]:
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(process.pid) == os.getpgrp():
                    process.send_signal(signal.SIGINT)
    snakemake.wait()
