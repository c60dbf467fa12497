"""One invocation's work on one study, written down for its jobs.

It lies in `results/<study>/.work/<name>/`, with the marks that its jobs leave. Chunks are no
rule's outputs, so Snakemake can never delete one.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.pool import Pool
from simstudy.engine.process import WorkerProcess
from simstudy.engine.supervisor import Wishes
from simstudy.storage import write_atomically
from simstudy.store import files
from simstudy.study.errors import StudyError

WORK = ".work"
LIVE, FINISHED = "live", "finished"  # Files that name the latest ticket, and that of the tables.


@dataclass
class Ticket:
    """It holds the study's source as it was, so that edits do not reach the jobs in a queue.

    wishes: what the pilot is still to do about stored runs.
    marks: the ticket whose marks the tables depend on. It is another one if no run is due.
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
    controller: int | None

    @property
    def folder(self) -> Path:
        """Where the ticket, its list of jobs and their marks are."""
        return work_folder(self.out, self.loaded.study.name) / self.name

    @classmethod
    def read(cls, work: Path, name: str | None = None) -> Self:
        """The ticket of this name in a study's work folder, or else the latest."""
        try:
            return load(work / (name or (work / LIVE).read_text()) / "ticket.pickle")
        except FileNotFoundError as error:
            raise StudyError(f"The run of this job has ended: {error.filename} is gone.") from None

    def write(self) -> None:
        """Store it."""
        dump(self, self.folder / "ticket.pickle")

    def has_tables(self) -> bool:
        """Whether the tables are those that it asked for."""
        finished = self.folder.parent / FINISHED
        return self.marks != self.name or (finished.exists() and finished.read_text() == self.name)

    def pool(self, jobs: int, started: list[WorkerProcess]) -> Pool:
        """Workers that load the study as it was."""
        return Pool(Origin(self.loaded.study.file, self.loaded.texts), jobs, self.loaded, started)


def work_folder(out: Path, study: str) -> Path:
    """The folder of a study's tickets."""
    return out / "results" / study / WORK


def jobs_of(folder: Path) -> dict[str, Any]:
    """What a ticket's pilot found: the `seconds` of each job, `runs`, `peak_mb`; or a `mistake`."""
    return files.read_json(folder / "jobs.json") or {}


def progress_of(folder: Path) -> int:
    """How many runs a ticket's jobs say that they have computed."""
    return sum(files.read_json(path) or 0 for path in folder.glob("progress-*"))


def problems_of(folder: Path) -> list[str]:
    """What a ticket's failed jobs had to say, each message once."""
    said = [path.read_text() for path in sorted(folder.glob("problem-*"))]
    return list(dict.fromkeys(filter(None, [jobs_of(folder).get("mistake"), *said])))


def dump(value: Any, path: Path) -> None:
    """Leave a value for another job."""
    write_atomically(path, pickle.dumps(value))


def load(path: Path) -> Any:
    """The reverse of `dump`."""
    return pickle.loads(path.read_bytes())
