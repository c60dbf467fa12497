"""Recomputing a sample of a study's runs, and comparing them with its tables alone."""

import itertools
import json
import math
import random
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy.engine import comparing, published
from simstudy.engine.comparing import Difference, Run
from simstudy.engine.supervisor import Supervisor
from simstudy.store import files
from simstudy.store.pieces import Piece
from simstudy.study.design import Design
from simstudy.study.errors import StudyError
from simstudy.study.names import COORDINATES, RUN_COLUMNS, STANDARD

Row = dict[str, Any]


class Mismatch(NamedTuple):
    """The output in which a recomputed run is furthest from its row of runs.parquet."""

    row: int
    name: str
    then: Any
    now: Any
    relative: float


class Verdict(NamedTuple):
    """`elsewhere` are the other kinds of machine that computed some of the stored runs."""

    size: int
    differences: list[Mismatch]
    here: str
    elsewhere: list[str]


def verify(supervisor: Supervisor, size: int) -> Verdict:
    """Recompute a random sample of about this size, spread over the methods and cells."""
    stored = published.stored_description(supervisor)
    for path in files.Stamp(supervisor.results, "tables").damaged():
        raise StudyError(f"Mismatch: {path} has been changed or removed since it was written.")
    if cause := published.mismatch(supervisor, stored):
        raise StudyError(f"{published.MISMATCH.format(cause)} Run it first.")
    design = supervisor.design(stored["seed"], stored["replicates"])
    sample = _sample(design, size)
    rows = _rows(design, sorted(sample))
    pieces = supervisor.pool.each(lambda w, row: comparing.compute(w, design, sample[row]), rows)
    found = [
        _compare(design, row, sample[row], rows[row], piece)
        for row, piece in zip(rows, pieces, strict=True)
    ]
    here = json.loads(design.machine)
    others = [", ".join(machine.values()) for machine in stored["machines"] if machine != here]
    return Verdict(len(sample), list(filter(None, found)), ", ".join(here.values()), others)


def _sample(design: Design, size: int) -> dict[int, Run]:
    """Runs by their rows. The methods are taken in turn, so that none is passed over."""
    cells = [(scenario, arm) for scenario, arms in enumerate(design.grid) for arm in arms]
    by_method: dict[object, list[int]] = {}
    for cell in random.sample(range(len(cells)), len(cells)):
        by_method.setdefault(design.arms[cells[cell][1]].role, []).append(cell)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_method.values()))
    chosen = [cell for cell in turns if cell is not None][:size]
    each = min(design.replicates, math.ceil(size / len(chosen)))
    rounds = zip(*(random.sample(range(design.replicates), each) for _ in chosen), strict=True)
    pairs = [pair for replicates in rounds for pair in zip(chosen, replicates, strict=True)][:size]
    return {cell * design.replicates + r: Run(*cells[cell], r) for cell, r in pairs}


def _rows(design: Design, wanted: list[int]) -> dict[int, Row]:
    """These rows of the table of runs, with their estimands' values under names like `se[a]`."""
    rows: dict[int, Row] = {}
    first = 0
    with pq.ParquetFile(design.results / "runs.parquet") as file:
        for batch in file.iter_batches(use_threads=False):
            inside = [row for row in wanted if first <= row < first + len(batch)]
            taken = batch.take(pa.array([row - first for row in inside], pa.int64()))
            rows |= dict(zip(inside, taken.to_pylist(), strict=True))
            first += len(batch)
    if (path := design.results / "estimates.parquet").exists():
        keys = [*design.data_columns, *design.method_columns, "replicate", "start"]
        by_keys = {tuple(row[key] for key in keys): row for row in rows.values()}
        near = pc.field("replicate").isin([row["replicate"] for row in rows.values()])
        for found in pq.read_table(path, filters=near).to_pylist():
            if (row := by_keys.get(tuple(found[key] for key in keys))) and found["estimand"]:
                own = (n for n in STANDARD if n in found and row.get(n) is None)
                row |= {f"{name}[{found['estimand']}]": found[name] for name in own}
    return rows


def _compare(design: Design, row: int, run: Run, stored: Row, piece: Piece) -> Mismatch | None:
    fresh = comparing.outputs_of(piece.columns)
    scenario, arm = design.scenarios[run.scenario], design.arms[run.arm]
    roles = {"generator": [scenario.role], "step": arm.roles[:-1], "method": [arm.role]}
    now: Row = {"run_status": fresh.get(("run", "run_status", None), "ok")}
    then: Row = {"run_status": stored["run_status"].replace("partial", "ok")}
    skipped = {*COORDINATES, *RUN_COLUMNS, *design.kinds}
    then |= {
        n: v for n, v in stored.items() if n not in skipped and not isinstance(v, bytes | None)
    }
    for (source, name, estimand), value in fresh.items():
        own = roles.get(source) or [
            m for m in design.metrics if m.name == name and source == "metric"
        ]
        key = name if estimand is None else f"{name}[{estimand}]"
        if any(comparing.may_vary(design, run, role, name) for role in own):
            then.pop(key, None)
        elif own and not isinstance(stored.get(key), bytes) and (name != "truth" or key in stored):
            now[key] = value
    found = [
        Mismatch(row, name, *both, Difference(arm.role, name, *both).relative)
        for name in then.keys() | now.keys()
        if not _same(*(both := (then.get(name), now.get(name))))
    ]
    return max(found, key=lambda mismatch: mismatch.relative, default=None)


def _same(stored: Any, fresh: Any) -> bool:
    """A column has the widest type in which its output came, so 1 may stand as 1.0 or "1"."""
    if isinstance(stored, str) and not isinstance(fresh, str | None):
        return stored == pa.scalar(fresh).cast(pa.string()).as_py()
    if isinstance(stored, str | None) or isinstance(fresh, str | None):
        return stored == fresh
    return bool(np.array_equal(np.array(stored, float), np.array(fresh, float), equal_nan=True))
