"""The steps from a study to its tables. Each is a Snakemake job; `run_here` takes them all."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from simstudy.study import packing
from simstudy.study.code import source
from simstudy.study.code.reads import checksums
from simstudy.study.description import describe
from simstudy.study.design import Design, Task
from simstudy.study.errors import StudyError
from simstudy.study.pilot import Pilot
from simstudy.study.plan import FILE_CHANGED, Plan
from simstudy.study.running.evaluate import Piece
from simstudy.study.running.worker import Worker
from simstudy.study.store import chunks, data, files

if TYPE_CHECKING:
    import pandas as pd

CHUNK_RUNS = 500_000


class Pace(NamedTuple):
    """How long a job should last, and the share of all the work to spend on timing it first."""

    minutes: float
    pilot_share: float


LOCAL = Pace(minutes=2.0, pilot_share=0.002)
CLUSTER = Pace(minutes=10.0, pilot_share=0.02)


def pilot(
    plan: Plan, pace: Pace, cores: int, keep_going: bool, may_grow: bool = False
) -> tuple[list[packing.Job], float]:
    """Try the study, store those runs, and pack the rest. Also returns the peak memory in MB."""
    with Worker(plan.design, may_grow) as worker:
        trial = Pilot(plan, worker)
        trial.check(keep_going)
        trial.measure(pace.pilot_share, 60 * pace.minutes)
    tried = chunks.write(plan.design, trial.finished, worker.files_read())
    after = Plan(plan.design, [*plan.chunks, tried])
    return packing.pack(after.missing, trial.costs, 60 * pace.minutes, cores), trial.peak_mb


def compute(
    design: Design, tasks: Iterable[Task], advance: Callable[[int], object], may_grow: bool = False
) -> None:
    """Run the tasks and store them, telling `advance` of each few runs that finish."""
    finished: list[tuple[Task, list[Piece]]] = []
    held = 0
    with Worker(design, may_grow) as worker:
        for task in sorted(tasks, key=lambda task: task.scenario):
            finished.append((task, []))
            for piece in worker.pieces(task):
                finished[-1][1].append(piece)
                advance(piece.task.size)
            if (held := held + task.size) >= CHUNK_RUNS:
                chunks.write(design, finished, worker.files_read())
                finished, held = [], 0
    if finished:
        chunks.write(design, finished, worker.files_read())


def data_is_due(design: Design) -> bool:
    """Whether the stored data sets are not what the study now asks for."""
    stamp = files.Stamp(design.results / "data", "data")
    stored = stamp.read()
    _, read = stored["inputs"] or (None, {})
    inputs = [data.data_key(design), checksums(design.study.folder, read)]
    if design.study.store_data:
        return not stamp.holds(inputs)
    return bool(stored["files"]) and stored["inputs"] != inputs


def store_data(design: Design) -> None:
    """Write the data sets; or remove outdated ones that the study no longer asks for."""
    with Worker(design) as worker:
        paths = data.write_data(design, worker) if design.study.store_data else []
    inputs = [data.data_key(design), worker.files_read()]
    files.Stamp(design.results / "data", "data").write(inputs, paths)


def tables_are_due(plan: Plan) -> bool:
    """Whether the tables or the description are not those of the study as it is now."""
    results = plan.design.results
    if plan.missing or not files.Stamp(results, "tables").holds(plan.key):
        return True
    return files.read_json(results / "study.json") != describe(plan)


def collect(plan: Plan) -> None:
    """Write the tables, unless they are current, and the description."""
    if plan.missing:
        *_, reason = next(iter(plan.reasons()))
        if not reason.startswith(FILE_CHANGED):
            reason = f"some chunks in {plan.design.results} vanished or were damaged"
        raise StudyError(f"During the run, {reason}. Run the same command again.")
    stamp = files.Stamp(plan.design.results, "tables")
    if not stamp.holds(plan.key):
        from simstudy.study.store.collect import collect

        stamp.write(plan.key, collect(plan))
    files.write_json(plan.design.results / "study.json", describe(plan))


def run_here(design: Design, keep_going: bool) -> "pd.DataFrame":
    """Take all the steps in this process, and return the table of runs."""
    import pandas as pd
    from tqdm import tqdm

    from simstudy.study.failures import failure_notice

    if source.loading():
        raise StudyError('study.run() belongs under `if __name__ == "__main__":` in a study file.')
    with files.lock(design.results):
        if (plan := Plan(design)).missing:
            jobs, _ = pilot(plan, LOCAL, 1, keep_going)
            total = sum(task.size for job in jobs for task in job.tasks)
            with tqdm(desc=design.study.name, total=total, unit="run", delay=1) as bar:
                for job in jobs:
                    compute(design, job.tasks, bar.update)
            plan = Plan(design)
        if data_is_due(design):
            store_data(design)
        collect(plan)
        if notice := failure_notice(design):
            print(notice, file=sys.stderr)
        return pd.read_parquet(design.results / "runs.parquet")
