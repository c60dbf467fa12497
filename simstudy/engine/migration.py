"""Reusing runs that were stored in format 1. Their chunks are only read, and stay as they are.

The keys of format 1 cannot be made from today's study. So its runs are found by their functions'
names and levels, and are adopted where the source is unchanged and a run of every cell repeats.
"""

import json
import operator
import random
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from simstudy.engine import comparing, description
from simstudy.engine.calling.limits import have_interval
from simstudy.engine.comparing import Run
from simstudy.engine.keeper import Keeper
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool
from simstudy.engine.worker import Worker
from simstudy.keys import inputs
from simstudy.keys.code import Code
from simstudy.keys.digests import digest
from simstudy.store import chunks, files
from simstudy.store.arrow import from_arrow
from simstudy.store.chunks import Chunk
from simstudy.store.columns import STATUS, Column, Encoded, Values
from simstudy.store.pieces import Piece
from simstudy.study.design import Design, Setting, Task

RUNS_A_CELL = 3


class OldBlock(NamedTuple):
    """A block as format 1 lists it."""

    scenario: str
    arms: list[str]
    first: int
    stop: int
    offset: int
    generator: str
    method: str
    names: list[str]
    metrics: dict[str, str]
    columns: list[int]
    failed: int
    timed_out: bool
    longest: float
    cost: float


class OldRuns(NamedTuple):
    """The runs of one of today's cells in such a block, from row `offset`."""

    chunk: Chunk
    block: OldBlock
    scenario: int
    arm: int
    offset: int

    def read(self, first: int, stop: int) -> Encoded:
        """These replicates, in today's columns."""
        names = [tuple(self.chunk.record["columns"][place]) for place in self.block.columns]
        rows = self.offset + np.arange(first, stop) - self.block.first
        found = {}
        for name, array in chunks.read(self.chunk.path, names, rows).items():
            column = Column("warning", "", "text") if name[1] == "run_warnings" else Column(*name)
            found[column] = from_arrow(column.kind, array)
        return found


def migrate(plan: Plan, pool: Pool) -> list[str]:
    """Adopt the runs of format 1 that the check confirms. Returns what was done, in sentences."""
    design = plan.design
    stored = files.read_json(design.results / "study.json") or {}
    done = chunks.rejections(design.results)
    old = [c for c in plan.chunks if c.record["format"] == 1 and c.path.name not in done]
    if stored.get("format") != 1 or not old:
        return []
    unchanged = description.unchanged_functions(design.description, stored)
    versions: dict[tuple[str, str], dict[str, list[OldRuns]]] = {}
    for chunk in (chunk for chunk in old if _may_apply(chunk, design)):
        for runs in _runs_in(chunk, design, unchanged, pool.loaded().codes):
            pair = f"generator {runs.block.generator!r}", f"method {runs.block.method!r}"
            version = digest([chunk.record["functions"][f] for f in pair], runs.block.metrics)
            versions.setdefault(pair, {}).setdefault(version, []).append(runs)
    with Keeper(plan, pool.noticed) as keeper:
        for candidates in versions.values():
            confirmed = [runs for runs in candidates.values() if _repeats(runs, design, pool)]
            for runs in confirmed[0] if len(confirmed) == 1 else ():
                for piece in _pieces(runs, design):
                    keeper.add(piece)
    chunks.reject(design.results, old, [chunks.EVERYTHING])
    return [
        f"{keeper.finished:,} stored runs of format 1 were confirmed, and are reused. That takes "
        "the same seed, functions, Python and packages, and a run of each cell that repeats."
    ]


def _may_apply(chunk: Chunk, design: Design) -> bool:
    record, judge = chunk.record, inputs.Judge(design.study.folder)
    same = (record["seed"], record["timeout"]) == (design.seed, design.study.timeout)
    python = (each["python"].split(".")[:2] for each in (record["packages"], design.packages))
    same = same and operator.eq(*python)
    return same and all(judge.now(f"file:{name}") == then for name, then in record["read"].items())


def _runs_in(
    chunk: Chunk, design: Design, unchanged: set[str], codes: Mapping[str, Code]
) -> Iterator[OldRuns]:
    digests, then = chunk.record["functions"], chunk.record["packages"]

    def old_key(setting: Setting) -> str | None:
        name = str(setting.role)
        versions = {p: v.split()[0] for p, v in codes[name].packages.items()}
        upgraded = any(then.get(package, v) != v for package, v in versions.items())
        if name not in digests or name not in unchanged or upgraded or setting.steps:
            return None
        given = repr(sorted(setting.levels.items()))
        return digest(digest(digests[name], design.seed), setting.role.name, given, setting.start)

    scenarios = {old_key(scenario): place for place, scenario in enumerate(design.scenarios)}
    arms = {old_key(arm): place for place, arm in enumerate(design.arms)}
    for block in map(OldBlock._make, chunk.record["blocks"]):
        if (scenario := scenarios.get(block.scenario)) is None:
            continue
        derived = ("lower", "upper") if have_interval(block.names) else ()
        block = block._replace(names=[*block.names, *derived])
        metrics = design.metrics_for(scenario, block.names)
        if (
            {m.name for m in metrics if str(m) in unchanged}
            == {m.name for m in metrics}
            == {*block.metrics}
        ):
            for place, key in enumerate(block.arms):
                if key in arms and arms[key] in design.grid[scenario]:
                    offset = block.offset + place * (block.stop - block.first)
                    yield OldRuns(chunk, block, scenario, arms[key], offset)


def _repeats(candidates: list[OldRuns], design: Design, pool: Pool) -> bool:
    cells: dict[tuple[int, int], list[OldRuns]] = {}
    for runs in candidates:
        cells.setdefault((runs.scenario, runs.arm), []).append(runs)

    def agrees(worker: Worker, runs: OldRuns) -> bool:
        run = Run(runs.scenario, runs.arm, random.randrange(runs.block.first, runs.block.stop))
        then = comparing.outputs_of(runs.read(run.replicate, run.replicate + 1))
        if ("run", STATUS.name, None) in then:  # Failed runs are not adopted.
            return True
        now = comparing.outputs_of(comparing.compute(worker, design, run).columns)
        now = {key: value for key, value in now.items() if key[0] != "hidden"}
        found = comparing.differences(design, run, then, now, runs.block.metrics)
        elsewhere = json.dumps(runs.chunk.record["machine"]) != pool.loaded().machine
        return all(elsewhere and each.relative <= comparing.ROUNDING for each in found)

    count = min(RUNS_A_CELL, design.replicates // 100 + 1)
    return all(
        pool.each(agrees, [random.choice(own) for own in cells.values() for _ in range(count)])
    )


def _pieces(runs: OldRuns, design: Design) -> Iterator[Piece]:
    """The stretches of sound runs. The others are computed again, as they may now be partial."""
    block = runs.block
    columns = runs.read(block.first, block.stop)
    sound = np.ones(block.stop - block.first, bool)
    limits: dict[tuple[str, str | None], np.ndarray] = {}
    for column, (rows, values) in columns.items():
        if column == STATUS:
            sound[rows] = False
        elif column.name in ("lower", "upper"):
            limits.setdefault((column.name, column.estimand), np.full(len(sound), np.nan))[rows] = (
                values
            )
    for (name, estimand), lower in limits.items():
        if name == "lower":
            sound &= ~(lower > limits.get(("upper", estimand), np.inf))
    edges = np.flatnonzero(np.diff(np.r_[False, sound, False])).tolist()
    factors = {*design.scenarios[runs.scenario].levels, *design.arms[runs.arm].levels}
    lost = dict.fromkeys(set(block.names) - factors - {"rng", "replicate", "start"}, "method")
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        own = {}
        for column, (rows, values) in columns.items():
            if (inside := (first <= rows) & (rows < stop)).any():
                own[column] = Values(rows[inside] - first, values[inside])
        task = Task(runs.scenario, (runs.arm,), range(block.first + first, block.first + stop))
        piece = Piece(task, own, frozenset(block.names), lost)
        piece.cost, piece.longest, piece.family = block.cost, block.longest, block.method
        piece.machine = json.dumps(runs.chunk.record["machine"])
        yield piece
