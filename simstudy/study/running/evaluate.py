"""Computing a task: data, then methods, then metrics, a few replicates at a time."""

import functools
import itertools
import operator
import resource
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np

from simstudy.study.design import Design, Setting, Task
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role
from simstudy.study.running import copies, streams
from simstudy.study.running.calls import Caller, Outcome, Runs, failure_of
from simstudy.study.running.outputs import Absent, Columns
from simstudy.study.running.watch import ARM, Failure, Watch
from simstudy.study.store.columns import Column, Values, encode

BLOCK_BYTES = 48 << 20
BLOCK_RUNS = 20_000
BLOCK_SECONDS = {False: 0.5, True: 20.0}  # Plain functions gain little from a larger block.
OVERHEAD = 2e-6
OTHER_GENERATORS = " If only some generators do, use Options(where=lambda generator: ...)."


@dataclass
class Piece:
    """Finished runs of one method; or, for a task without arms, the data sets themselves.

    `names` are all that the runs offered to metrics. `cost` is seconds a run, data included;
    `longest` is the seconds of the slowest call.
    """

    task: Task
    columns: dict[Column, Values]
    failures: dict[int, Failure]
    names: frozenset[str]
    cost: float
    longest: float
    peak_mb: float


class Evaluator:
    """Computes tasks in this process."""

    def __init__(self, design: Design, watch: Watch) -> None:
        self.design, self.watch = design, watch
        outside = streams.existing()
        copies.SHARED.extend(outside)
        self.callers = {
            role: Caller(role, place, watch, design.study.timeout, outside)
            for place, role in enumerate(design.study.roles)
        }

    def pieces(self, task: Task) -> Iterator[Piece]:
        """The task's runs, in blocks that grow as far as time and memory allow."""
        scenario, left, size = self.design.scenarios[task.scenario], task.replicates, 1
        methods = list(self.design.by_method(task.arms))
        batched = any(role.options.batch for role, _ in methods)
        while left:
            block, left, began = left[:size], left[size:], monotonic()
            data = self._generate(scenario, block)
            share = float(data.seconds.mean()) / max(1, len(task.arms))
            if not task.arms:
                yield self._data_piece(Task(task.scenario, (), block), data)
            for role, arms in methods:
                together = role.options.batch and not self._distrusts(role, block)
                for group in [arms] if together else [(arm,) for arm in arms]:
                    yield self._analyse(Task(task.scenario, group, block), data, share)
            size = (
                int(
                    min(
                        32 * len(block),
                        BLOCK_RUNS / max(1, len(task.arms) if batched else 4),
                        BLOCK_SECONDS[batched] * len(block) / (monotonic() - began),
                        BLOCK_BYTES / (1 + sum(_bytes(c[-1]) for c in data.columns.values())),
                    )
                )
                or 1
            )

    def _distrusts(self, role: Role, replicates: range) -> bool:
        return self.watch.distrusts(self.callers[role].place, replicates)

    def _generate(self, scenario: Setting, block: range) -> Outcome:
        role, setups = scenario.role, self.design.setups.values
        supply: Columns = {n: [v] * len(block) for n, v in (setups | scenario.levels).items()}
        supply["replicate"] = list(block)
        seeds = functools.partial(streams.seeds, self.design.data_stream(scenario), block)
        data = self._call(role, Runs(list(block), supply, seeds), block, skip=())
        self._check_names(role, data, supply)
        return data

    def _analyse(self, task: Task, data: Outcome, data_seconds: float) -> Piece:
        scenario = self.design.scenarios[task.scenario]
        arms = [self.design.arms[arm] for arm in task.arms]
        method, block = arms[0].role, task.replicates
        supply = self._supply(task, data)
        numbers = [arm * ARM + replicate for arm in task.arms for replicate in block]
        offsets = range(0, task.size, len(block))
        failures = {o + row: failure for row, failure in data.failures.items() for o in offsets}
        warned = {o + row: text for row, text in data.warnings.items() for o in offsets}

        def call(role: Role) -> Outcome:
            @functools.cache
            def seeds() -> np.ndarray:
                each = (self.design.run_stream(role, scenario, arm) for arm in arms)
                return np.concatenate([streams.seeds(stream, block) for stream in each])

            outcome = self._call(role, Runs(numbers, supply, seeds), block, skip=failures)
            if role is method:
                self._check_names(role, outcome, supply)
            failures.update(outcome.failures)
            for row, text in outcome.warnings.items():
                warned[row] = f"{warned[row]}; {text}" if row in warned else text
            return outcome

        fitted = call(method)
        supply |= fitted.columns
        names = frozenset({"rng", *supply})
        scores = {metric: call(metric) for metric in self.design.metrics if not metric.lacks(names)}

        columns = _status_columns(task.size, failures, warned, fitted.seconds)
        of_data = [*data.columns, *({"truth"} & self.design.setups.values.keys())]
        unmade = [row for row, f in failures.items() if f.culprit == str(scenario.role)]
        columns |= encode(scenario.role, {name: supply[name] for name in of_data}, unmade)
        for role, outcome in {method: fitted, **scores}.items():
            columns |= encode(role, outcome.columns, failures)
        timed = [outcome.seconds for outcome in (fitted, *scores.values())]
        cost = float(sum(map(np.mean, timed))) + data_seconds + OVERHEAD
        longest = float(max(map(np.max, [data.seconds, *timed])))
        return Piece(task, columns, failures, names, cost, longest, _peak_mb())

    def _supply(self, task: Task, data: Outcome) -> Columns:
        """All that a method may ask for, with an entry a run."""
        arms = [self.design.arms[arm] for arm in task.arms]
        fixed = self.design.setups.values | self.design.scenarios[task.scenario].levels
        supply: Columns = {name: [value] * task.size for name, value in fixed.items()}
        for name, column in (data.columns | {"replicate": list(task.replicates)}).items():
            supply[name] = column * len(arms)
        for name in ["start", *arms[0].role.factors]:
            each = [arm.start if name == "start" else arm.levels.get(name, Absent) for arm in arms]
            repeated = (itertools.repeat(level, len(task.replicates)) for level in each)
            supply[name] = list(itertools.chain.from_iterable(repeated))
        return supply

    def _call(self, role: Role, runs: Runs, block: range, skip: Collection[int]) -> Outcome:
        """Call the function on the runs that have not failed, with the arguments that each has."""
        size, supply = len(runs.numbers), runs.arguments
        wanted = {name: supply[name] for name in role.parameters if name in supply}
        patchy = [name for name, column in wanted.items() if _has_gaps(column)]
        groups: dict[tuple[str, ...], list[int]] = {(): list(range(size))}
        if skip or patchy:
            groups = {}
            for row in (row for row in range(size) if row not in skip):
                groups.setdefault(tuple(n for n in patchy if wanted[n][row] is Absent), []).append(
                    row
                )
        outcome = Outcome(np.zeros(size))
        for absent, rows in groups.items():
            available = {"rng", *supply}.difference(absent)
            if not (lacking := role.lacks(available)):
                arguments = {name: wanted[name] for name in wanted if name not in absent}
                part = Runs(runs.numbers, arguments, runs.seeds).take(rows)
                outcome.place(rows, self.callers[role](part, self._distrusts(role, block)))
            elif role.kind != "metric":
                hint = OTHER_GENERATORS if self.design.generators[1:] else ""
                failure = failure_of(role, role.unsupplied(lacking[0], available, hint))
                outcome.failures |= dict.fromkeys(rows, failure)
        return outcome

    def _check_names(self, role: Role, outcome: Outcome, supply: Columns) -> None:
        """Fail the runs that return a name that is taken."""
        for name in list(outcome.columns):
            if reason := self._why_taken(name, supply):
                rows = [i for i, v in enumerate(outcome.columns.pop(name)) if v is not Absent]
                failure = failure_of(role, role.mistake(f"returns {name!r}, {reason}."))
                outcome.failures |= dict.fromkeys(rows, failure)

    def _why_taken(self, name: Any, supply: Columns) -> str | None:
        if not isinstance(name, str):
            return "but the names of outputs must be text"
        if name in NOT_FOR_OUTPUTS:
            return "a name that simstudy uses"
        if name in self.design.taken:
            return "which also names a factor or a metric: the name is used twice"
        return (
            "which a setup or the generator returns too: it is used twice"
            if name in supply
            else None
        )

    def _data_piece(self, task: Task, data: Outcome) -> Piece:
        role = self.design.scenarios[task.scenario].role
        columns = encode(role, data.columns, data.failures, keep_all=True)
        return Piece(task, columns, data.failures, frozenset(), 0.0, 0.0, _peak_mb())


def _status_columns(
    size: int, failures: dict[int, Failure], warned: dict[int, str], seconds: np.ndarray
) -> dict[Column, Values]:
    texts = {
        "run_status": {row: failure.status for row, failure in failures.items()},
        "run_message": {row: failure.message for row, failure in failures.items()},
        "run_warnings": warned,
    }
    columns = {Column("run", "run_seconds", "float"): Values(np.arange(size), seconds)}
    for name, by_row in texts.items():
        if by_row:
            values = np.array(list(by_row.values()), object)
            columns[Column("run", name, "text")] = Values(np.array(list(by_row)), values)
    return columns


def _has_gaps(column: list[Any]) -> bool:
    return any(map(operator.is_, column, itertools.repeat(Absent)))


def _bytes(value: Any) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_bytes, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 0)) or sys.getsizeof(value)


def _peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
