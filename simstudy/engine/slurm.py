"""Asking Slurm about a study's jobs, which outlive the command that submitted them."""

import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.keys.digests import digest
from simstudy.study.errors import StudyError

PATIENCE = 180  # Seconds for one command. A busy sbatch keeps trying for two minutes by itself.
STUCK = 600  # Seconds for which a job may be COMPLETING.
SUBMITTED = ".submitted"  # A file among the results that holds the name of their jobs.
# Any other state may still lead to running. The last three would wait for a person.
ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED", "OUT_OF_MEMORY", "NODE_FAIL"),
    *("BOOT_FAIL", "DEADLINE", "REVOKED", "SPECIAL_EXIT", "REQUEUE_HOLD", "RESV_DEL_HOLD"),
}
# These would narrow a listing, or pass a controller's own allocation on to the jobs.
_NOT_PASSED_ON = ("SQUEUE_", "SINFO_", "SCANCEL_", "SACCT_", "SLURM_")


class SlurmError(StudyError):
    """A Slurm command failed."""


class Listed(NamedTuple):
    """A job as squeue lists it."""

    state: str
    reason: str


def ask(*command: str, script: str = "", settings: dict[str, str] | None = None) -> str:
    """The output of a Slurm command. Ctrl-C does not cut it short."""
    env = {n: v for n, v in os.environ.items() if not n.startswith(_NOT_PASSED_ON)}
    env |= {n: v for n, v in os.environ.items() if n.startswith("SLURM_CONF")}
    try:
        done = subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=PATIENCE,
            env=env | (settings or {}),
            start_new_session=True,
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise SlurmError(f"{command[0]}: {getattr(error, 'strerror', 'timed out')}") from None
    if done.returncode:
        raise SlurmError(done.stderr.strip() or f"{command[0]} failed.")
    return done.stdout


def listing(name: str | None = None) -> dict[str, Listed]:
    """The user's jobs that Slurm still remembers, by their ids; or only those of one name."""
    filters = [f"--user={os.getuid()}", "--all", "--states=all", *[f"--name={name}"] * bool(name)]
    lines = ask("squeue", "--noheader", "--format=%i|%T|%r", *filters).splitlines()
    rows = (line.strip().split("|", 2) for line in lines)
    return {row[0]: Listed(*row[1:]) for row in rows if len(row) == 3}


def in_words(jobs: Iterable[Listed]) -> str:
    """Such as "3 running, 7 pending (Priority)", with the commonest reason."""
    reasons: dict[str, Counter[str]] = {}
    for job in jobs:
        reasons.setdefault(job.state.lower(), Counter())[job.reason] += 1
    parts = []
    for state in sorted(reasons, key=lambda state: (state != "running", state)):
        why = [r for r, _ in reasons[state].most_common() if r not in ("", "None")]
        because = f" ({why[0]})" if why and state != "running" else ""
        parts.append(f"{reasons[state].total()} {state}{because}")
    return ", ".join(parts)


def job_name(results: Path) -> str:
    """The name of all the jobs that work on these results."""
    plain = "".join(letter for letter in results.name if letter.isascii() and letter.isalnum())
    return f"{plain[:20]}-{digest(str(results.resolve()))[:8]}"


def jobs_at_work(results: Path) -> dict[str, Listed]:
    """The study's jobs that have not ended. There are none where there is no Slurm."""
    with suppress(FileNotFoundError):
        name = (results / SUBMITTED).read_text()
        if name == job_name(results) and shutil.which("squeue"):
            return {n: job for n, job in listing(name).items() if job.state not in ENDED}
    return {}


def cancel(ids: Collection[str], *filters: str) -> None:
    """Cancel jobs. It is no error if some have just ended."""
    with suppress(SlurmError):
        if ids:
            ask("scancel", *filters, *ids)


def take_over(results: Path, say: Callable[[list[str]], object]) -> None:
    """Withdraw the jobs of an earlier run that have not started, and wait for those that have.

    The caller holds the lock, so that run's command has ended.
    """
    told, pause, active = False, 1.0, time.monotonic()
    try:
        while (jobs := jobs_at_work(results)) and time.monotonic() - active < STUCK:
            cancel([n for n, job in jobs.items() if job.state == "PENDING"], "--state=PENDING")
            if started := [job for job in jobs.values() if job.state != "PENDING"]:
                hurry = f"`scancel --name {job_name(results)}` has them store their runs and stop."
                waiting = f"Waiting for the jobs of an earlier run ({in_words(started)}). {hurry}"
                say([] if told else [waiting])
                told = True
            if any(job.state != "COMPLETING" for job in started):
                active = time.monotonic()
            time.sleep(pause := min(10, pause * 1.1))
    except SlurmError as error:
        say([f"Jobs of an earlier run may still be at work, but Slurm does not say: {error}"])
    else:
        (results / SUBMITTED).unlink(missing_ok=True)
