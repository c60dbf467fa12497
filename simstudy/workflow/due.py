"""Finding what is due for one study, and saying so in the dates of a few small files.

The store decides what is due. Snakemake's own triggers would miss an imported module or an
upgraded package, and would go with `.snakemake/`.
"""

import atexit
import os
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.engine import slurm, tables, underway
from simstudy.engine.drawing import PAGE, Drawing
from simstudy.engine.plan import Plan
from simstudy.engine.supervisor import Supervisor, Wishes, say
from simstudy.storage import write_atomically
from simstudy.store import claims, files
from simstudy.study.design import Design
from simstudy.study.errors import StudyError
from simstudy.workflow.settings import RuleSettings
from simstudy.workflow.ticket import FINISHED, IN_QUEUE, LIVE, Ticket, work_folder

MAX_DATA_JOBS = 16  # With more scenarios, one job writes all the data sets.
QUEUE_DAYS = 14  # So long a ticket is kept for jobs in a queue that simstudy cannot see.
ALL_DATA, DEFAULTS = "data", "default figures"


class Invocation(NamedTuple):
    """What Snakemake has been asked to do. It `executes` unless it is a dry run or the like."""

    executes: bool
    local: bool
    forced: bool
    cores: int
    retries: int
    latency: float


class Due:
    """A study's ticket, and the names of its outputs.

    tables: whether they are known to be due.
    pilots: whether the pilot must run. On a cluster it also checks the runs of current tables.
    """

    def __init__(self, supervisor: Supervisor, settings: RuleSettings, how: Invocation) -> None:
        self.supervisor, self.how, self.study = supervisor, how, supervisor.study
        self.work = work_folder(supervisor.out, self.study.name)
        if set("{}") & set(self.study.name):
            raise StudyError(f"Snakemake cannot handle the braces in the name {self.study.name!r}.")
        claims.refuse_other_owner(supervisor.results, self.study.file)
        self.claim = supervisor.claim() if how.executes else None  # Held until Snakemake ends.
        if self.claim:
            atexit.register(self.claim.close)
            slurm.take_over(supervisor.results, say)
        replicates, until = supervisor.replicates(settings.seed, settings.replicates)
        until = settings.until or until
        wishes = Wishes(settings.keep_going, settings.check, how.forced, settings.retry_failed)
        plan, wishes = self._plan(settings.seed, replicates, wishes)
        self.design = plan and plan.design
        self.tables = plan is None or wishes.force or wishes.retry_failed or tables.are_due(plan)
        self.pilots = self.tables or (wishes.check and not how.local)
        name = settings.ticket or uuid.uuid4().hex[:16]
        self.ticket = Ticket(
            name=name,
            loaded=supervisor.pool.loaded(),
            token=supervisor.token,
            out=supervisor.out,
            seed=settings.seed,
            replicates=replicates,
            until=until,
            wishes=wishes,
            minutes=settings.minutes,
            cores=how.cores,
            retries=how.retries,
            marks=name if self.tables else self._finished(),
            latency=0 if how.local else how.latency,
            controller=os.getpid() if how.local else None,
        )
        self._reworded = False
        if plan and not self.tables:
            stored = files.read_json(supervisor.results / "study.json")
            self._reworded = tables.description_of(plan, until) != stored
            if how.executes:
                tables.describe(plan, until)
                underway.end(supervisor.results)
        self._data_due = set(tables.data_due(self.design)) if self.design else set()
        self._drawing = Drawing(self.ticket.loaded, supervisor.out)
        self._requests: dict[str, Path] = {}
        self._place_ticket()

    def _plan(
        self, seed: int | None, replicates: int | None, wishes: Wishes
    ) -> tuple[Plan | None, Wishes]:
        """The plan, if it is known; and the wishes that are left for the pilot.

        A dry run computes nothing, and on a cluster only a node may.
        """
        supervisor = self.supervisor
        if self.how.executes and self.how.local:
            plan = supervisor.plan(supervisor.design(seed, replicates, wishes), wishes)
            return plan, Wishes(wishes.keep_going, check=False)
        design = supervisor.stored_design(seed, replicates)
        return Plan(design) if isinstance(design, Design) else None, wishes

    def _place_ticket(self) -> None:
        ticket = self.ticket
        ticket.write()
        if not self.how.executes:
            atexit.register(shutil.rmtree, ticket.folder, ignore_errors=True)
            return
        kept = {ticket.name, ticket.marks, "asked", self._finished_name()}
        for folder in self.work.iterdir():
            if folder.is_dir() and folder.name not in kept and not _may_have_jobs(folder):
                shutil.rmtree(folder, ignore_errors=True)
        if self.tables and not self.how.local:
            (ticket.folder / IN_QUEUE).touch()
        write_atomically(self.work / LIVE, ticket.name.encode())

    def _finished_name(self) -> str:
        with suppress(FileNotFoundError):
            return (self.work / FINISHED).read_text()
        return "settled"  # The tables were not made by Snakemake.

    def _finished(self) -> str:
        """The ticket of current tables, with all its marks older than they are."""
        folder = self.work / self._finished_name()
        if not (count := len((files.read_json(folder / "jobs.json") or {}).get("seconds", ()))):
            files.write_json(folder / "jobs.json", {"seconds": [0], "peak_mb": 0, "runs": 0})
        made = (self.supervisor.results / "runs.parquet").stat().st_mtime
        marks = (f"fit-{job}.done" for job in range(count or 1))
        for age, names in ((3, ["ticket.pickle"]), (2, ["jobs.json"]), (1, marks)):
            for path in (folder / name for name in names):
                path.touch()
                os.utime(path, (made - age, made - age))
        return folder.name

    def data_files(self) -> list[str] | None:
        """The names of the data sets' files; None if one job is to write them all."""
        if not self.study.store_data:
            return []
        if not self.design or len(self.design.scenarios) > MAX_DATA_JOBS:
            return None
        return list(map(tables.data_file, self.design.scenarios))

    def data_request(self, name: str) -> Path | None:
        """The request for a data file, or for ALL_DATA; None if the study has no such file."""
        if not self.study.store_data:
            return None
        if name == ALL_DATA or not self.design:
            return self._request(f"{name}.data", not self.design or bool(self._data_due))
        places = {tables.data_file(s): place for place, s in enumerate(self.design.scenarios)}
        return (
            self._request(f"{name}.data", places[name] in self._data_due)
            if name in places
            else None
        )

    def figure_request(self, name: str) -> Path | None:
        """The request for a figure, for the DEFAULTS or for the PAGE; None if there is no such."""
        drawing, own = self._drawing, self._drawing.own
        wants_defaults = self.study.default_figures or not own
        if name not in (*own, PAGE) and not wants_defaults:
            return None
        if self.tables:
            return self._request(name, True)
        if name == PAGE:
            return self._request(name, self._reworded or drawing.page_is_due())
        names = [name] if name != DEFAULTS else [n for n in drawing.names() if n not in own]
        return self._request(name, any(map(drawing.is_due, names)))

    def _request(self, name: str, due: bool) -> Path:
        """A file that is new if an output is due, and else is older than any output.

        It gets new content too, or Snakemake would find its checksum unchanged. It has a folder to
        itself, since Snakemake does not see a file that appears in a folder which it has listed.
        """
        if name not in self._requests:
            self._requests[name] = path = self.work / "asked" / name / "request"
            if due or not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(uuid.uuid4().hex)
            if not due:
                os.utime(path, (1e9, 1e9))
        return self._requests[name]


def _may_have_jobs(ticket: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - (ticket / IN_QUEUE).stat().st_mtime < QUEUE_DAYS * 86400
    return False
