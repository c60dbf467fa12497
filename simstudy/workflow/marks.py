"""The small files by which a ticket's jobs, the executor and the command keep in touch."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.store import files

QUEUE, SLURM_PROBLEM = "queue", "slurm-problem-"
RESOURCE = "simstudy_ticket"  # The resource by which a rule names its ticket's folder.
TICKET, TIME_LIMIT = "SIMSTUDY_TICKET", "SIMSTUDY_TIME_LIMIT"  # Variables in a Slurm job.
MOST_PROBLEMS = 3


class Progress:
    """How many runs one job has computed.

    The number is in a file's name, so that one listing gives those of all the jobs.
    """

    def __init__(self, ticket: Path, job: str) -> None:
        self._folder, self._job = ticket / "progress", job
        self._folder.mkdir(exist_ok=True)
        earlier = next(self._folder.glob(f"{job}-*"), None)
        self.is_resumed = earlier is not None
        self._path = earlier or self._folder / f"{job}-0"
        self._path.touch()

    def tell(self, done: int) -> None:
        """Record a new number. Runs are never lost for want of this."""
        if (path := self._folder / f"{self._job}-{done}") != self._path:
            with suppress(OSError):
                self._path = self._path.rename(path)


def progress_by_job(ticket: Path) -> dict[str, int]:
    """How many runs each job says that it has computed."""
    found: dict[str, int] = {}
    with suppress(FileNotFoundError):
        for name in os.listdir(ticket / "progress"):  # noqa: PTH208  Only the names are wanted.
            job, _, done = name.partition("-")
            if done.isdigit():
                found[job] = max(found.get(job, 0), int(done))
    return found


def jobs_of(ticket: Path) -> dict[str, Any]:
    """What the pilot found: `seconds` for each job, `runs`, `peak_mb`; or else a `mistake`.

    `tables` says whether they are due, and `notices` is what it had to tell the user.
    """
    return files.read_json(ticket / "jobs.json") or {}


def queue_of(ticket: Path) -> str:
    """How many of Slurm's jobs are running and pending, and why."""
    with suppress(OSError):
        return (ticket / QUEUE).read_text()
    return ""


def problems_of(ticket: Path) -> list[str]:
    """What the failed jobs had to say, each message once; or else what Slurm said of them."""
    said = [jobs_of(ticket).get("mistake", ""), *_texts(ticket, "problem-")]
    found = list(filter(None, said)) or _texts(ticket, SLURM_PROBLEM)[:MOST_PROBLEMS]
    return list(dict.fromkeys(found))


def _texts(ticket: Path, prefix: str) -> list[str]:
    return [path.read_text() for path in sorted(ticket.glob(f"{prefix}*"))]
