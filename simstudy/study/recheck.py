"""Going back to stored runs: finding one by its row, and recomputing a sample."""

import itertools
import math
import random
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from simstudy.study import levels
from simstudy.study.checks import factor_kinds
from simstudy.study.design import Design, Setting, Task
from simstudy.study.errors import StudyError
from simstudy.study.plan import Plan
from simstudy.study.running.evaluate import Piece
from simstudy.study.running.worker import Worker
from simstudy.study.store.columns import Column

ROUNDING = 1e-6
_INCIDENTAL = {"run_seconds", "run_message", "run_warnings"}


class Difference(NamedTuple):
    """The output in which a recomputed run is furthest from the stored one."""

    relative: float
    row: int
    name: str
    stored: Any
    fresh: Any
    machine: dict[str, str]


def values_of(piece: Piece) -> dict[Column, Any]:
    """The outputs of a piece of one run, as plain Python values."""
    return {
        column: values[0].tolist() if column.kind.endswith("[]") else values.tolist()[0]
        for column, (_, values) in piece.columns.items()
    }


def find_row(design: Design, row: int) -> Task:
    """The run in this row of runs.parquet, even if the study has been edited since."""
    with pq.ParquetFile(design.results / "runs.parquet") as file:
        if not 0 <= row < file.metadata.num_rows:
            raise StudyError(
                f"There is no row {row}: the rows are 0 to {file.metadata.num_rows - 1}."
            )
        group = 0
        while row >= (size := file.metadata.row_group(group).num_rows):
            group, row = group + 1, row - size
        stored = file.read_row_group(group).slice(row, 1).to_pylist()[0]
    kinds = factor_kinds(design.study)

    def place(kind: str, settings: list[Setting], start: int) -> int:
        for at, setting in enumerate(settings):
            given = setting.levels
            own = {
                n: levels.stored(given[n], kinds[n]) if n in given else None
                for n in setting.role.factors
            }
            if (setting.role.name, setting.start) == (
                stored[kind],
                start,
            ) and own.items() <= stored.items():
                return at
        raise StudyError(
            f"The study no longer has the {kind} {stored[kind]!r} at that row's levels."
        )

    scenario, arm = (
        place("generator", design.scenarios, 0),
        place("method", design.arms, stored["start"]),
    )
    return Task(scenario, (arm,), range(stored["replicate"], stored["replicate"] + 1))


def recheck(plan: Plan, size: int) -> tuple[int, list[Difference]]:
    """Recompute a random sample, spread over the cells. Returns its size and what differs."""
    design = plan.design
    cells = [(scenario, arm) for scenario, arms in enumerate(design.grid) for arm in arms]
    size = min(size, len(cells) * design.replicates)
    each = math.ceil(size / len(cells))
    chosen = _spread(plan, cells, size)
    rounds = zip(*(random.sample(range(design.replicates), each) for _ in chosen), strict=True)
    sample = [pair for replicates in rounds for pair in zip(chosen, replicates, strict=True)][:size]
    with Worker(design) as worker:
        found = [
            _compare(plan, worker, cells[cell], replicate, cell * design.replicates + replicate)
            for cell, replicate in sorted(sample)
        ]
    return size, [difference for difference in found if difference]


def _spread(plan: Plan, cells: list[tuple[int, int]], size: int) -> list[int]:
    """Up to `size` cells at random, taking the methods in turn so that none is passed over."""
    by_method: dict[object, list[int]] = {}
    for cell in random.sample(range(len(cells)), len(cells)):
        by_method.setdefault(plan.design.arms[cells[cell][1]].role, []).append(cell)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_method.values()))
    return [cell for cell in turns if cell is not None][:size]


def _compare(
    plan: Plan, worker: Worker, cell: tuple[int, int], replicate: int, row: int
) -> Difference | None:
    segment = next(s for s in plan.segments(*cell) if replicate < s.stop)
    read = segment.chunk.read(np.array([segment.row + replicate - segment.first]))
    stored = {column: array[0].as_py() for column, array in read.items()}
    (piece,) = worker.pieces(Task(cell[0], cell[1:], range(replicate, replicate + 1)))
    fresh, metrics = values_of(piece), {metric.name for metric in plan.design.metrics}
    differences = []
    for column in stored.keys() | fresh.keys():
        removed = column.source == "metric" and column.name not in metrics
        then, now = stored.get(column), fresh.get(column)
        if not (
            removed
            or column.name in _INCIDENTAL
            or column.kind == "pickle"
            or repr(then) == repr(now)
        ):
            machine = segment.chunk.record["machine"]
            differences.append(
                Difference(_distance(then, now), row, column.name, then, now, machine)
            )
    return max(differences, key=lambda found: found.relative, default=None)


def _distance(stored: Any, fresh: Any) -> float:
    if not all(isinstance(v, int | float | list) for v in (stored, fresh)) or np.shape(
        stored
    ) != np.shape(fresh):
        return math.inf
    with np.errstate(all="ignore"):
        gap = np.max(np.abs(np.subtract(stored, fresh, dtype=float))) / np.max(
            np.abs([stored, fresh])
        )
    return float(gap) if np.isfinite(gap) else math.inf
