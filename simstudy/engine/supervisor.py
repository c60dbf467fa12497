"""Taking a study from its file to its tables. Every command and every Snakemake job uses this."""

import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.engine import check, drawing, migration, packing, slurm, tables, underway
from simstudy.engine.keeper import Keeper
from simstudy.engine.pilot import Pilot
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool
from simstudy.engine.progress import Progress
from simstudy.engine.repeats import Repeats
from simstudy.engine.request import Request, Unprepared
from simstudy.engine.worker import Worker
from simstudy.store import chunks, claims, files
from simstudy.store.chunks import Chunk
from simstudy.study.design import Design, Task
from simstudy.study.errors import StudyError
from simstudy.study.roles import Added


@dataclass(frozen=True)
class Wishes:
    """How a run is to treat failures and stored runs."""

    keep_going: bool = False
    check: bool = True
    force: bool = False
    retry_failed: bool = False


class Sizing(NamedTuple):
    """A job's longest and shortest time in seconds, and the pilot's share of the work."""

    seconds: float
    least: float
    pilot_share: float


IN_POOL = Sizing(seconds=10, least=0.02, pilot_share=0.002)
LOCAL = Sizing(seconds=120, least=1, pilot_share=0.002)
CLUSTER = Sizing(seconds=600, least=1, pilot_share=0.02)


def say(sentences: Iterable[str]) -> None:
    """Tell the user, beside any progress bar."""
    for sentence in sentences:
        with suppress(OSError):
            print(sentence, file=sys.stderr)


class Supervisor:
    """The steps of a run, for the study that a pool has loaded and the results under `out`."""

    def __init__(self, pool: Pool, out: Path, token: str | None = None) -> None:
        self.pool, self.out, self.token = pool, out, token or uuid.uuid4().hex
        self.study = pool.loaded().study
        self.results = out / "results" / self.study.name

    def claim(self) -> ExitStack:
        """Lock the results, and make them this study file's. Use as a context manager."""
        claims.refuse_other_owner(self.results, self.study.file)
        with ExitStack() as stack:
            stack.enter_context(claims.lock(self.results))
            claims.take_ownership(self.results, self.study.file)
            return stack.pop_all()

    def replicates(self, seed: int | None, given: int | None) -> tuple[int | None, Any]:
        """The replicates for a run, and the record of --until that goes with them, if any.

        A plain run keeps the number that --until arrived at. Any cut is announced.
        """
        stored = files.read_json(self.results / "study.json") or {}
        until, before = stored.get("until"), stored.get("replicates", 0)
        if stored.get("seed") != (self.study.seed if seed is None else seed):
            return given, None
        if given is None and until and stored["declared"][1] == self.study.replicates:
            say(
                [f"Keeping the {before:,} replicates of --until; --replicates sets another number."]
            )
            return before, until
        if given is None and before > (now := self.study.replicates):
            back = f"The others stay stored: --replicates {before} brings them back."
            say([f"The tables go from {before:,} replicates to the study's {now:,}. {back}"])
        return given, None

    def stored_design(
        self, seed: int | None, replicates: int | None, added: Added | None = None
    ) -> Design | Unprepared:
        """The design, if it is known without computing anything; else what is lacking."""
        request = Request(self.out, seed, replicates, self.token, added or {})
        return self.pool[0].ask("design", request)

    def design(
        self,
        seed: int | None,
        replicates: int | None,
        wishes: Wishes = Wishes(check=False),
        added: Added | None = None,
    ) -> Design:
        """The design. Setups are run as needed, and the cheap ones that are stored are checked."""
        design = self.stored_design(seed, replicates, added)
        again = (wishes.check or wishes.force) and self.study.all("setup")
        if isinstance(design, Unprepared) or again:
            request = Request(self.out, seed, replicates, self.token, added or {})
            spare = self.pool[1]
            notices = spare.prepare(request, wishes.check, wishes.force)
            say(notices)
            spare.close()
            if isinstance(design, Unprepared) or notices or wishes.force:
                self.pool[0].ask("forget")
                design = self.stored_design(seed, replicates, added)
        if isinstance(design, Unprepared):
            raise design.role.mistake("changes a file that it reads, so it is never up to date.")
        return design

    def plan(self, design: Design, wishes: Wishes) -> Plan:
        """The plan, once the stored runs that are not to be reused have been set aside."""
        plan = Plan(design)
        ours = [chunk for chunk in plan.chunks if chunk.record["seed"] == design.seed]
        if wishes.force:
            chunks.reject(design.results, ours, [chunks.EVERYTHING])
        elif wishes.retry_failed:
            failures = [chunks.FAILURES_OF.format(role) for role in design.study.all("method")]
            chunks.reject(design.results, ours, failures)
        plan = Plan(design, plan.chunks) if wishes.force or wishes.retry_failed else plan
        before = chunks.rejections(design.results)
        if wishes.check:
            say(migration.migrate(plan, self.pool) or check.check(plan, self.pool))
        changed = chunks.rejections(design.results) != before
        tables.remove_outdated_data(design, all_of_it=wishes.force or changed)
        plan = Plan(design, plan.chunks) if changed else plan
        if not plan.missing and not wishes.keep_going and (offers := plan.offers()):
            for metric in design.metrics:  # With nothing to compute, there is no pilot to see this.
                metric.require(metric.best_of(offers))
        return plan

    def pilot(
        self, plan: Plan, sizing: Sizing, cores: int, keep_going: bool
    ) -> tuple[Plan, list[packing.Job], float]:
        """Try the study and store those runs. Returns the new plan, its jobs, and the peak MB."""
        self.pool.start(2)
        self.pool[1].loaded()  # A top-level value that differs between loads shows here.
        if not plan.design.added:  # A search by `solve` leads to no tables.
            underway.begin(plan, self.pool.origin)
        with Keeper(plan, self.pool.noticed) as keeper:
            pilot = Pilot(plan, self.pool, keeper.add)
            try:
                pilot.find_mistakes(keep_going)
                pilot.measure(sizing.pilot_share, sizing.seconds)
                Repeats(pilot, self.pool.loaded().codes).require_all()
            except StudyError:
                keeper.discard()
                underway.end(self.results)
                raise
        after = Plan(plan.design, [*plan.chunks, *keeper.chunks])
        jobs = packing.pack(after.missing, pilot.costs, sizing.seconds, cores, sizing.least)
        return after, jobs, max(piece.peak_mb for piece in pilot.pieces)

    def compute(
        self, plan: Plan, tasks: Iterable[Task], progress: Callable[[int], object] = lambda _: None
    ) -> list[Chunk]:
        """Run tasks and store them in new chunks, telling `progress` how many runs are done.

        Early replicates come first, so that a study that is stopped has whole ones.
        """
        design = plan.design
        with Keeper(plan, self.pool.noticed) as keeper:

            def work(worker: Worker, task: Task) -> None:
                for piece in worker.pieces(design, task, plan.reusable(task)):
                    keeper.add(piece)

            in_order = sorted(tasks, key=lambda task: task.replicates.start)
            self.pool.each(work, in_order, lambda: progress(keeper.finished))
        progress(keeper.finished)
        return keeper.chunks

    def complete(self, plan: Plan, keep_going: bool) -> Plan:
        """Compute all that is missing in this pool, behind a progress bar."""
        if not plan.missing:
            return plan
        total = sum(task.size for task in plan.missing)
        with Progress(self.study.name, total, delay=1) as bar:
            plan, jobs, _ = self.pilot(plan, IN_POOL, self.pool.jobs, keep_going)
            tried = total - sum(task.size for task in plan.missing)
            tasks = (task for job in jobs for task in job.tasks)
            written = self.compute(plan, tasks, lambda done: bar.show(tried + done))
        return Plan(plan.design, [*plan.chunks, *written])

    def update(
        self, design: Design, wishes: Wishes, until: object = None, will_draw: bool = False
    ) -> bool:
        """Bring the runs, the data sets and the tables up to date. Returns whether any were not."""
        slurm.take_over(self.results, say)
        plan = self.plan(design, wishes)
        data, due = tables.data_due(design), tables.are_due(plan)
        plan = self.complete(plan, wishes.keep_going)
        tables.write_data(design, data, self.pool)
        if will_draw and due and self.pool.jobs > 1:
            drawing.get_ready(self.pool[1])
        tables.write(plan, self.pool, until)
        return due or bool(data)
