"""Reading one measure at levels of a factor that the study file need not list."""

import math
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from simstudy.analysis.crossing import Reading
from simstudy.engine import migration, packing, tables
from simstudy.engine.plan import Plan
from simstudy.engine.progress import Progress
from simstudy.engine.supervisor import Supervisor, Wishes, say
from simstudy.measures import describe
from simstudy.study import levels
from simstudy.study.design import Design, Setting
from simstudy.study.roles import Role


class Line(NamedTuple):
    """The cells that differ only in the varied factor. Each part is a function and its levels."""

    scenario: str
    arm: str
    owner: str  # The generator, step or method that has the factor.


class Probe(NamedTuple):
    """One cell of a line, at a number of replicates."""

    line: Line
    level: float
    replicates: int


class Prober:
    """Computes and stores the runs that probes lack, and summarises them outside the results.

    The stored runs are checked once, when some are first reused. The pilot runs once too.

    rows: the other levels of each line, as they stand in the tables.
    paired: the lines whose levels share random numbers.
    measures: the names that the summaries have had so far.
    """

    def __init__(
        self, supervisor: Supervisor, factor: str, measure: str, seed: int | None, keep_going: bool
    ) -> None:
        self.supervisor, self.factor, self.measure = supervisor, factor, measure
        self.seed, self.keep_going = seed, keep_going
        own = supervisor.design(seed, None, Wishes())
        plan = Plan(own)
        say(migration.migrate(plan, supervisor.pool))
        self._chunks, self._reference = Plan(own, plan.chunks).chunks, own.reference
        self._unchecked, self._piloted = {chunk.path for chunk in self._chunks}, False
        self._declared: dict[str, tuple[Role, int]] = {}
        self._listed: dict[str, set[Any]] = {}
        for role in own.study.roles:
            for place, setting in enumerate(role.settings):
                if factor in setting:
                    self._declared.setdefault(name := self._name(role, setting), (role, place))
                    self._listed.setdefault(name, set()).add(setting[factor])
        self.rows: dict[Line, dict[str, Any]] = {}
        self.paired: set[Line] = set()
        self.measures: dict[str, None] = {}

    def lines(self, tried: Collection[float]) -> list[Line]:
        """The lines that have a cell at any of these levels, in the order of the tables."""
        design = self._design((name, level) for name in self._declared for level in tried)
        for scenario, arms in zip(design.scenarios, design.grid, strict=True):
            for arm in (design.arms[place] for place in arms):
                for part in (scenario, *arm.steps, arm):
                    if self.factor in (setting := part.role.settings[part.place]):
                        names = (self._name(each.role, each.levels) for each in (scenario, arm))
                        line = Line(next(names), next(names), self._name(part.role, setting))
                        self.rows[line] = design.row(scenario) | design.row(arm)
                        del self.rows[line][self.factor]
                        share = part.role.options.share
                        if part is not scenario or share is True or self.factor in (share or ()):
                            self.paired.add(line)
        return list(self.rows)

    def read(self, probes: Collection[Probe]) -> dict[Probe, dict[str | None, Reading]]:
        """The readings of each probe, by estimand. A cell that is not run has none."""
        design = self._design((probe.line.owner, probe.level) for probe in probes)
        scenarios, arms = self._places(design.scenarios), self._places(design.arms)
        allowed = {own: set(own) for own in set(design.grid)}
        is_paired = describe(self.measure).kind == "paired"
        reference = [p for p, a in enumerate(design.arms) if design.row(a) == self._reference]
        found: dict[Probe, dict[str | None, Reading]] = {probe: {} for probe in probes}
        for count in sorted({probe.replicates for probe in probes}):
            grid: list[set[int]] = [set() for _ in design.scenarios]
            cells: dict[tuple[Any, ...], Probe] = {}
            for probe in (probe for probe in probes if probe.replicates == count):
                starts = _at(arms, probe.line.arm, probe.level)
                for place in _at(scenarios, probe.line.scenario, probe.level):
                    if allowed[design.grid[place]].intersection(starts):
                        wanted = [*starts, *reference * is_paired]
                        grid[place] |= allowed[design.grid[place]].intersection(wanted)
                        row = design.row(design.scenarios[place])
                        cells[*(row | design.row(design.arms[starts[0]])).values(),] = probe
            part = replace(design, replicates=count, grid=[tuple(sorted(own)) for own in grid])
            part.reference = self._reference
            for row in self._summary(part) if cells else ():
                self.measures[row["measure"]] = None
                cell = tuple(row[name] for name in (*part.data_columns, *part.method_columns))
                if row["measure"] == self.measure and cell in cells:
                    value, mcse = (
                        math.nan if row[n] is None else row[n] for n in ("value", "mcse")
                    )
                    reading = Reading(value, mcse, count, row["caution"] or "")
                    found[cells[cell]][row["estimand"]] = reading
        return found

    def _name(self, role: Role, given: Mapping[str, Any]) -> str:
        others = {name: level for name, level in given.items() if name != self.factor}
        return f"{role}({levels.label(others)})"

    def _places(self, settings: list[Setting]) -> dict[tuple[str, Any], list[int]]:
        """The places of settings, by their name and their level, which is `...` if they lack it."""
        places: dict[tuple[str, Any], list[int]] = {}
        for place, setting in enumerate(settings):
            key = self._name(setting.role, setting.levels), setting.levels.get(self.factor, ...)
            places.setdefault(key, []).append(place)
        return places

    def _design(self, wanted: Iterable[tuple[str, float]]) -> Design:
        """The study's design, with these owners at these levels too."""
        added: dict[str, list[tuple[int, dict[str, Any]]]] = {}
        for name, level in sorted(set(wanted)):
            role, place = self._declared[name]
            more = added.setdefault(str(role), [])
            more += [] if level in self._listed[name] else [(place, {self.factor: level})]
        return self.supervisor.design(self.seed, 1, added=added)

    def _summary(self, design: Design) -> list[dict[str, Any]]:
        plan = self._completed(design)
        tables.require_complete(plan)
        self._chunks = plan.chunks
        with tempfile.TemporaryDirectory() as folder:
            tables.collect(design, plan.used, Path(folder), self.supervisor.pool)
            with pq.ParquetFile(Path(folder) / "summary.parquet") as file:
                return list(file.read(use_threads=False).to_pylist())

    def _completed(self, design: Design) -> Plan:
        supervisor, plan = self.supervisor, Plan(design, self._chunks)
        stored = (s for found in (plan.valid, plan.unscored) for own in found.values() for s in own)
        if any(segment.block.path in self._unchecked for segment in stored):
            plan, self._unchecked = supervisor.plan(design, Wishes(self.keep_going)), set()
        if not plan.missing:
            return plan
        if not self._piloted:
            self._piloted = True
            return supervisor.complete(plan, self.keep_going)
        jobs, total = supervisor.pool.jobs, sum(task.size for task in plan.missing)
        parts = math.ceil(4 * jobs / len(plan.missing)) if jobs > 1 else 1
        tasks = [part for task in plan.missing for part in packing.split(task, parts)]
        with Progress("solve", total, delay=2) as bar:
            written = supervisor.compute(plan, tasks, bar.show)
        return Plan(design, [*plan.chunks, *written])


def _at(places: Mapping[tuple[str, Any], list[int]], name: str, level: float) -> list[int]:
    return places.get((name, level)) or places.get((name, ...), [])
