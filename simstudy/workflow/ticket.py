"""One invocation's work on one study, written down for its jobs.

It lies in `results/<study>/.work/<name>/`, with the marks that its jobs leave. Chunks are no
rule's outputs, so Snakemake can never delete one.
"""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.pool import Pool
from simstudy.engine.process import WorkerProcess
from simstudy.engine.supervisor import Wishes
from simstudy.storage import write_atomically
from simstudy.study.errors import StudyError
from simstudy.workflow.marks import jobs_of

WORK = ".work"
LIVE, FINISHED = "live", "finished"  # Files that name the latest ticket, and that of the tables.
IN_QUEUE = "in-queue"  # A file in the folder of a ticket whose jobs may outlive their Snakemake.


@dataclass
class Ticket:
    """It holds the study's source as it was, so that edits do not reach the jobs in a queue.

    wishes: what the pilot is still to do about stored runs.
    marks: the ticket whose marks the tables depend on. It is another one if no run is due.
    latency: the seconds that a file from another node may take to appear.
    controller: the process of a Snakemake that runs its jobs on its own machine.
    """

    name: str
    loaded: Loaded
    token: str
    out: Path
    seed: int | None
    replicates: int | None
    until: Any
    wishes: Wishes
    minutes: float | None
    cores: int
    retries: int
    marks: str
    latency: float
    controller: int | None

    @property
    def folder(self) -> Path:
        """Where the ticket, its list of jobs and their marks are."""
        return work_folder(self.out, self.loaded.study.name) / self.name

    @classmethod
    def read(cls, work: Path, name: str | None = None, latency: float = 0) -> Self:
        """The ticket of this name in a study's work folder, or else the latest."""
        try:
            folder = work / (name or (work / LIVE).read_text())
            return once_visible(lambda: load(folder / "ticket.pickle"), latency)
        except FileNotFoundError as error:
            raise StudyError(f"The run of this job has ended: {error.filename} is gone.") from None

    def write(self) -> None:
        """Store it."""
        dump(self, self.folder / "ticket.pickle")

    def left(self, name: str) -> Any:
        """A value that the pilot has left."""
        return once_visible(lambda: load(self.folder / f"{name}.pickle"), self.latency)

    def current_marks(self) -> str:
        """`marks`; or its own name, once its pilot has found that the tables are due after all."""
        return self.name if jobs_of(self.folder).get("tables") else self.marks

    def has_tables(self) -> bool:
        """Whether the tables are those that it asked for."""
        finished = self.folder.parent / FINISHED
        made = finished.exists() and finished.read_text() == self.name
        return made or self.current_marks() != self.name

    def pool(self, jobs: int, started: list[WorkerProcess], attempt: int) -> Pool:
        """Workers that load the study as it was. On a cluster, each retry gets more memory."""
        origin = Origin(self.loaded.study.file, self.loaded.texts)
        more_memory_to_come = self.controller is None and attempt <= self.retries
        return Pool(origin, jobs, self.loaded, started, more_memory_to_come)


def work_folder(out: Path, study: str) -> Path:
    """The folder of a study's tickets."""
    return out / "results" / study / WORK


def once_visible[Found](find: Callable[[], Found], seconds: float) -> Found:
    """What `find` returns, once it finds its files: another node's may be slow to appear."""
    deadline, pause = time.monotonic() + seconds, 0.1
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            return find()
        time.sleep(pause := min(10, 2 * pause))
    return find()


def dump(value: Any, path: Path) -> None:
    """Leave a value for another job."""
    write_atomically(path, pickle.dumps(value))


def load(path: Path) -> Any:
    """The reverse of `dump`."""
    return pickle.loads(path.read_bytes())
