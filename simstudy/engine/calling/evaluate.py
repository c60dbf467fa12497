"""Computing a task: data, then steps, then methods, then metrics, a few replicates at a time."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np

from simstudy.engine.calling import outputs
from simstudy.engine.calling.calls import Caller, Outcome
from simstudy.engine.calling.pace import Pace
from simstudy.engine.calling.rows import Rows, side_by_side
from simstudy.engine.calling.watch import STOP, Watch
from simstudy.keys.settings import inputs_of, outdated_metrics
from simstudy.store import columns
from simstudy.store.blocks import Reusable, Segment
from simstudy.store.columns import MESSAGE, SECONDS, STATUS, Absent, Column, Encoded, Values
from simstudy.store.pieces import Failure, Piece
from simstudy.study.design import Design, Setting, Task
from simstudy.study.estimator import is_estimator
from simstudy.study.roles import Role
lazy from simstudy.store import chunks  # Most workers never read a chunk, and need no Arrow.

OVERHEAD = 2e-6  # Seconds a run.
SMALL_PREDICTION = 2_000  # An estimator's prediction is stored for later metrics up to this size.


@dataclass
class Made:
    """The data of some replicates of a scenario, and the outputs of the steps, by setting."""

    scenario: int
    block: range
    traced: bool
    outcomes: dict[Setting, Outcome] = field(default_factory=dict)

    def part(self, first: int, stop: int) -> Made:
        """Only the replicates in these places."""
        outcomes = {s: outcome.part(first, stop) for s, outcome in self.outcomes.items()}
        return Made(self.scenario, self.block[first:stop], self.traced, outcomes)


class Evaluator:
    """Computes tasks in this process.

    callers: for each function, by names such as "method 'mean'".
    setups: gives a scenario's setup outputs.
    """

    def __init__(
        self,
        design: Design,
        callers: Mapping[str, Caller],
        setups: Callable[[int], dict[str, Any]],
        watch: Watch,
        machine: str,
    ) -> None:
        self.design, self.callers, self.setups = design, callers, setups
        self.watch, self.machine, self.pace = watch, machine, Pace(watch)
        self._written = {name: c.role.extended(design.added) for name, c in callers.items()}
        self._taken = {n for role in design.study.all("step", "method") for n in role.parameters}
        steps = dict.fromkeys(step for arm in design.arms for step in arm.steps)
        self._step_places = {step: place for place, step in enumerate(steps)}

    def pieces(
        self, task: Task, reusable: Reusable | None = None, traced: bool = False
    ) -> Iterator[Piece]:
        """The task's runs, in blocks that grow as far as time and memory allow."""
        design, left, size = self.design, task.replicates, 1
        arms = [design.arms[arm] for arm in task.arms]
        steps = list(dict.fromkeys(step for arm in arms for step in arm.steps))
        roles = [design.scenarios[task.scenario].role, *(step.role for step in steps)]
        roles += dict.fromkeys(arm.role for arm in arms)
        while left and not self.watch.slots[STOP]:
            began = monotonic()
            block, stored = _stored_for(left[:size], [*steps, *arms], reusable or {})
            made = Made(task.scenario, block, traced)
            for setting in self._needed(task.scenario, arms, steps, stored):
                made, kept = self._make(made, setting, stored.get(setting))
                yield from kept
            if not task.arms:
                yield self._data_piece(made)
            for role, group in design.by_method(task.arms):
                for arm in (arm for arm in group if design.arms[arm] in stored):
                    yield self._rescore(made, arm, stored[design.arms[arm]])
                fresh = [arm for arm in group if design.arms[arm] not in stored]
                yield from self._fit(made, role, fresh, len(task.arms))
            left = left[len(made.block) :]
            size = self.pace.next_block(len(made.block), monotonic() - began, roles, len(arms))

    def try_step(self, scenario: int, step: Setting, replicate: int) -> list[str] | Failure:
        """The names that a step returns for one data set, or the first failure on the way."""
        made = Made(scenario, range(replicate, replicate + 1), traced=False)
        for setting in (self.design.scenarios[scenario], *step.steps, step):
            made, _ = self._make(made, setting, None)
            for failure in made.outcomes[setting].failures.values():
                return failure
        return list(made.outcomes[step].columns)

    def data(self, scenario: int, replicate: int) -> dict[str, Any] | Failure:
        """One data set, exactly as the runs see it."""
        setting, block = self.design.scenarios[scenario], range(replicate, replicate + 1)
        outcome = self._make(Made(scenario, block, False), setting, None)[0].outcomes[setting]
        return outcome.failures.get(0) or {name: v[0] for name, v in outcome.columns.items()}

    def _needed(
        self,
        scenario: int,
        arms: list[Setting],
        steps: list[Setting],
        stored: Mapping[Setting, Segment],
    ) -> list[Setting]:
        """The scenario and the steps, unless stored values are enough for the new scores."""
        needed = set() if arms else {self.design.scenarios[scenario]}
        for arm in arms:
            sources = {"step"}
            if arm in stored:
                lost = stored[arm].block.lost
                wanted = inputs_of(self._outdated_metrics(scenario, stored[arm]))
                sources = {lost[name] for name in wanted & lost.keys()}
            if sources:
                needed.add(self.design.scenarios[scenario])
            needed.update(arm.steps if "step" in sources else ())
        return [s for s in (self.design.scenarios[scenario], *steps) if s in needed]

    def _outdated_metrics(self, scenario: int, segment: Segment) -> list[Role]:
        return outdated_metrics(self.design, scenario, segment.block.names, segment.block.metrics)

    def _rows(self, made: Made, settings: Mapping[int, Setting]) -> Rows:
        """All that these settings' function may ask for, with what came before it."""
        scenario, length = self.design.scenarios[made.scenario], len(made.block)
        fixed = self.setups(made.scenario) | self._levels(scenario)
        supply = {name: [value] * (length * len(settings)) for name, value in fixed.items()}
        supply["replicate"] = list(made.block) * len(settings)
        rows = Rows(self.design, scenario, settings, made.block, supply)
        first = next(iter(settings.values()))
        if first is scenario:
            return rows
        given = [self._levels(setting) for setting in settings.values()]
        for own, setting in zip(given, settings.values(), strict=True):
            own.update({"start": setting.start} if setting.role.kind == "method" else {})
        for name in {*given[0], *(name for role in first.roles for name in role.factors)}:
            repeated = (itertools.repeat(own.get(name, Absent), length) for own in given)
            supply[name] = list(itertools.chain.from_iterable(repeated))
        for earlier in zip(*([scenario, *s.steps] for s in settings.values()), strict=True):
            if earlier[0] in made.outcomes:
                rows.take_in(earlier[0].role, side_by_side([made.outcomes[s] for s in earlier]))
        return rows

    def _levels(self, setting: Setting) -> dict[str, Any]:
        """A setting's levels as the user wrote them, named tuples too."""
        written: dict[str, Any] = {}
        for part in (*setting.steps, setting):
            written |= self._written[str(part.role)].settings[part.place]
        return written

    def _call(self, rows: Rows, role: Role, traced: bool) -> Outcome:
        caller, may_stop = self.callers[str(role)], len(rows.settings) == 1
        return self.pace.limited(
            role, lambda enough: rows.call(caller, (), traced, enough if may_stop else None)
        )

    def _make(self, made: Made, setting: Setting, kept: Segment | None) -> tuple[Made, list[Piece]]:
        """Add the data, or a step's outputs. Also gives the piece to store, if the step is kept."""
        if kept:
            made.outcomes[setting] = _restored_step(kept.part(made.block.start, made.block.stop))
            return made, []
        rows = self._rows(made, {self._step_places.get(setting, 0): setting})
        outcome = self._call(rows, setting.role, made.traced)
        made = made.part(0, len(outcome))
        made.outcomes[setting] = outcome
        if setting.role.kind == "step" and self.design.step_outputs:
            for name in outcome.columns.keys() & self._taken - self.design.step_outputs:
                raise setting.role.mistake(
                    f"returns {name!r} in some runs, but did not when it was first tried, so it is "
                    "unknown which methods need it. Return it always, as None if need be."
                )
        if setting.role.kind != "step" or not setting.role.options.keep:
            return made, []
        failed = {*outcome.failures, *rows.failures}
        encoded, lost = columns.encode("step", outcome.columns, failed, setting.role.options.keep)
        own = Rows(self.design, rows.scenario, rows.settings, made.block, {})
        own.take_in(setting.role, outcome)
        encoded |= own.messages() | {SECONDS: Values(np.arange(len(outcome)), outcome.seconds)}
        piece = Piece(Task(made.scenario, (), made.block), encoded, frozenset(outcome.columns))
        piece.lost, piece.longest = dict.fromkeys(lost, "step"), float(outcome.seconds.max())
        piece.family, piece.machine = setting.key, self.machine
        return made, [piece]

    def _fit(self, made: Made, method: Role, arms: list[int], sharing: int) -> Iterator[Piece]:
        """The runs of a method's arms. The data's cost is divided among `sharing` arms."""
        caller = self.callers[str(method)]
        while arms and not self.watch.slots[STOP]:
            count = self.pace.arms_at_once(method, len(made.block))
            count = 1 if self.watch.batch_was_fatal(caller.place, made.block) else count
            group, arms, rest = (
                {arm: self.design.arms[arm] for arm in arms[:count]},
                arms[count:],
                made,
            )
            while rest.block and not self.watch.slots[STOP]:
                rows = self._rows(rest, group)
                fitted = self._call(rows, method, made.traced)
                reached = len(fitted) // len(group)
                if reached < len(rest.block):
                    rows = self._rows(rest.part(0, reached), group)
                yield self._piece(rows, rest, fitted, sharing)
                rest = rest.part(reached, len(rest.block))

    def _piece(self, rows: Rows, made: Made, fitted: Outcome, sharing: int) -> Piece:
        arm, scenario = next(iter(rows.settings.values())), rows.scenario
        unmade = set(rows.failures)
        rows.take_in(arm.role, fitted)
        returned: dict[Role, dict[str, None]] = {arm.role: dict.fromkeys(fitted.columns)}
        for setting in (scenario, *(step for own in rows.settings.values() for step in own.steps)):
            names = dict.fromkeys(made.outcomes[setting].columns)
            returned[setting.role] = returned.get(setting.role, {}) | names
        returned[scenario.role] |= dict.fromkeys({"truth"} & self.setups(made.scenario).keys())
        no_data = {row for row in unmade if rows.failures[row].culprit == str(scenario.role)}
        task = Task(made.scenario, tuple(rows.settings), rows.block)
        piece = Piece(task, {SECONDS: Values(np.arange(rows.size), fitted.seconds)})
        for role, names in returned.items():
            failed = {"generator": no_data, "step": unmade}.get(role.kind, rows.failures)
            keep = () if role.kind == "step" else role.options.keep
            values = {name: rows.supply[name] for name in names}
            encoded, lost = columns.encode(role.kind, values, failed, keep)
            piece.columns |= encoded
            piece.lost |= dict.fromkeys(lost, role.kind)
        self._keep_small_prediction(piece, rows, arm.role)
        piece.names, piece.family, piece.machine = rows.offered(), arm.role.name, self.machine
        before = [outcome.seconds for outcome in made.outcomes.values()]
        piece.cost = float(fitted.seconds.mean() + sum(map(np.mean, before)) / sharing) + OVERHEAD
        piece.longest = float(max(map(np.max, [fitted.seconds, *before])))
        self._score(piece, rows, self.design.metrics_for(made.scenario, piece.names), made.traced)
        return piece

    def _keep_small_prediction(self, piece: Piece, rows: Rows, method: Role) -> None:
        if "prediction" in piece.lost and is_estimator(self.callers[str(method)].role):
            values = {"prediction": rows.supply["prediction"]}
            if all(np.size(value) <= SMALL_PREDICTION for value in values["prediction"]):
                encoded, lost = columns.encode("hidden", values, rows.failures, values.keys())
                if not lost:
                    piece.columns |= encoded
                    del piece.lost["prediction"]

    def _score(self, piece: Piece, rows: Rows, metrics: list[Role], traced: bool) -> None:
        scores = rows.score((self.callers[str(metric)] for metric in metrics), traced)
        for metric, outcome in scores.items():
            failed = {*rows.failures, *outcome.failures}
            piece.columns |= columns.encode("metric", outcome.columns, failed)[0]
            piece.cost += float(outcome.seconds.mean())
            piece.longest = max(piece.longest, float(outcome.seconds.max()))
            values = outcome.columns.get(metric.name, [])
            piece.scored[metric.name] = sum(value is not Absent for value in values)
        piece.columns = rows.messages() | piece.columns
        piece.failures, piece.trace = rows.all_failures(), rows.trace
        piece.peak_mb = self.pace.peak_mb

    def _rescore(self, made: Made, arm: int, segment: Segment) -> Piece:
        """Stored runs, with the scores of the metrics that are new or have changed."""
        segment, setting = segment.part(made.block.start, made.block.stop), self.design.arms[arm]
        stored, block = _read(segment), segment.block
        metrics = self._outdated_metrics(made.scenario, segment)
        current = {m.name for m in self.design.metrics_for(made.scenario, block.names)}
        unchanged = current - {metric.name for metric in metrics}
        stored = {c: values for c, values in stored.items() if c.metric in (None, *unchanged)}
        rows = self._rows(made, {arm: setting})
        rows.problems, rows.warnings = {}, {}
        wanted = inputs_of(metrics) - rows.supply.keys()
        restored = Outcome(np.zeros(rows.size), columns.restore(stored, rows.size, wanted))
        rows.supply |= restored.columns
        for row, faults in outputs.screen(setting.role, restored.columns)[1].items():
            rows.faults[row] = rows.faults.get(row, {}) | faults
        rows.failures = _stored_failures(stored, str(setting.role))
        task = Task(made.scenario, (arm,), made.block)
        piece = Piece(task, stored, frozenset(block.names), dict(block.lost), longest=block.longest)
        piece.family, piece.machine, piece.origin = setting.role.name, block.machine, block
        self._score(piece, rows, metrics, made.traced)
        return piece

    def _data_piece(self, made: Made) -> Piece:
        scenario = self.design.scenarios[made.scenario]
        data = made.outcomes[scenario]
        keep = () if made.traced else data.columns.keys()
        encoded, _ = columns.encode("generator", data.columns, data.failures, keep, split=False)
        failures = {row: [failure] for row, failure in data.failures.items()}
        trace = {str(scenario.role): data.trace}
        return Piece(Task(made.scenario, (), made.block), encoded, failures=failures, trace=trace)


def _stored_for(
    block: range, settings: list[Setting], reusable: Reusable
) -> tuple[range, dict[Setting, Segment]]:
    """Shorten the block until each setting has one stored segment for all of it, or has none."""
    stored = {}
    for setting in settings if reusable else ():
        segment = next((s for s in reusable.get(setting.key, ()) if s.stop > block.start), None)
        if segment and segment.first <= block.start:
            stored[setting] = segment
        if segment:
            edge = segment.stop if setting in stored else segment.first
            block = range(block.start, min(block.stop, edge))
    return block, stored


def _read(segment: Segment) -> Encoded:
    return chunks.read_segment(segment)


def _texts(stored: Encoded, column: Column) -> dict[int, str]:
    rows, values = stored.get(column) or Values(np.empty(0, int), np.empty(0))
    return dict(zip(rows.tolist(), values, strict=True))


def _stored_failures(stored: Encoded, culprit: str) -> dict[int, Failure]:
    messages = _texts(stored, MESSAGE)
    return {
        r: Failure(status, messages[r], culprit) for r, status in _texts(stored, STATUS).items()
    }


def _restored_step(segment: Segment) -> Outcome:
    """A step's outputs from the store. Those that were not kept are None: nothing takes them."""
    stored, block, size = _read(segment), segment.block, segment.stop - segment.first
    values = {name: [None] * size for name in block.lost}
    values |= columns.restore(stored, size, set(block.names) - block.lost.keys())
    failures = _stored_failures(stored, block.functions[-1])
    return Outcome(np.zeros(size), values, failures, _texts(stored, Column("warning", "", "text")))
