"""One invocation's work on one study, written down for its jobs.

What is due is decided from the store alone. Snakemake sees only the marks that jobs leave in the
order's folder, so it can never delete a result, and nothing depends on what it remembers.
"""

import atexit
import json
import shutil
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from simstudy.jobs import figures
from simstudy.study import steps
from simstudy.study.code import source
from simstudy.study.code.digest import digest
from simstudy.study.design import Design, Task
from simstudy.study.errors import StudyError
from simstudy.study.plan import Plan
from simstudy.study.store import files

FOLDER = Path(".snakemake/simstudy")


@dataclass
class Order:
    """It holds the study's source as it was, so that edits do not reach the jobs in a queue."""

    name: str
    file: str
    sources: dict[str, str]
    out: str
    seed: int
    replicates: int
    salts: dict[str, str]
    key: str
    keep_going: bool
    minutes: float | None
    missing: int
    due: list[str]

    @classmethod
    def place(
        cls, design: Design, *, keep_going: bool, minutes: float | None, report: bool = True
    ) -> Self:
        """Work out what is due, and write it down. The caller holds the lock on the results."""
        if minutes is not None and not (isinstance(minutes, int | float) and minutes > 0):
            raise StudyError(f"minutes must be a number above 0, not {minutes!r}")
        plan = Plan(design)
        due = {"data": steps.data_is_due(design), "tables": steps.tables_are_due(plan)}
        due["report"] = report and (figures.are_due(design) or due["tables"])
        place = f"o{digest(str(design.results.resolve()))[:8]}"
        for abandoned in FOLDER.glob(f"{place}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        order = cls(
            name=place + uuid.uuid4().hex[:8],
            file=str(design.study.file),
            sources=source.snapshot(),
            out=str(design.out),
            seed=design.seed,
            replicates=design.replicates,
            salts=design.salts,
            key=digest(design.key, design.study.read),
            keep_going=keep_going,
            minutes=minutes,
            missing=sum(task.size for task in plan.missing),
            due=[step for step, wanted in due.items() if wanted],
        )
        atexit.register(shutil.rmtree, order.folder, ignore_errors=True)
        files.write_json(order.folder / "order.json", asdict(order))
        return order

    @classmethod
    def read(cls, name: str) -> Self:
        """The order that an earlier process placed."""
        if not (written := files.read_json(FOLDER / name / "order.json")):
            raise StudyError(
                f"The run that this job belongs to has ended ({FOLDER / name} is gone)."
            )
        return cls(**written)

    @property
    def folder(self) -> Path:
        """Where the order, its list of jobs and their marks are."""
        return FOLDER / self.name

    def design(self) -> Design:
        """The design as ordered, in a job's own process."""
        study = source.load(Path(self.file), self.sources)
        design = Design(study, Path(self.out), self.seed, self.replicates, self.salts)
        if digest(design.key, study.read) != self.key:
            raise StudyError(
                f"{self.file} is no longer the study that was submitted: a data file or a package "
                "has changed since, or a top-level value (a time, a temporary name, an unseeded "
                "draw) differs each time that the file is loaded. Such a value belongs in a setup "
                "function. No numbers were stored for it; run the command again."
            )
        return design

    def jobs(self) -> dict[str, Any]:
        """What the pilot found: `seconds` and `runs` for each job, `peak_mb`; or a `mistake`."""
        return files.read_json(self.folder / "jobs.json") or {}

    def write_tasks(self, job: int, tasks: list[Task]) -> None:
        """Give a job its tasks."""
        listed = [(t.scenario, t.arms, t.replicates.start, t.replicates.stop) for t in tasks]
        (self.folder / f"tasks-{job}.json").write_text(json.dumps(listed))

    def tasks(self, job: int) -> list[Task]:
        """A job's tasks."""
        listed = json.loads((self.folder / f"tasks-{job}.json").read_text())
        return [Task(scenario, tuple(arms), range(*span)) for scenario, arms, *span in listed]

    def finished(self) -> int:
        """How many of the missing runs the jobs say that they have computed."""
        return sum(files.read_json(path) or 0 for path in self.folder.glob("progress-*"))

    def problems(self) -> list[str]:
        """What the jobs that failed had to say, each message once."""
        said = [path.read_text() for path in sorted(self.folder.glob("problem-*"))]
        return list(dict.fromkeys(filter(None, [self.jobs().get("mistake"), *said])))
