"""Some runs of one method, as they pass from the data through the method to the metrics."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from simstudy.engine.calling import limits
from simstudy.engine.calling.calls import Caller, Outcome, Runs, failure_of
from simstudy.engine.calling.copies import IMMUTABLE
from simstudy.engine.calling.outputs import Faults, is_blank
from simstudy.engine.calling.watch import SETTING
from simstudy.store import columns
from simstudy.store.columns import MESSAGE, STATUS, Absent, Column, Columns, Encoded, by_estimand
from simstudy.store.pieces import Failure, Traced
from simstudy.study import streams
from simstudy.study.design import Design, Setting
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role

OTHER_GENERATORS = " If only some generators do, use Options(where=lambda generator: ...)."


class Rows:
    """A row for each setting and replicate, and a column for each name that a function may take.

    settings: a scenario, a step's setting, or arms of one method, each with its place.
    failures: the rows whose run has ended, and why.
    problems, warnings: by row, under a metric's name or else under the empty name.
    """

    def __init__(
        self,
        design: Design,
        scenario: Setting,
        settings: Mapping[int, Setting],
        block: range,
        supply: Columns,
    ) -> None:
        self.design, self.scenario, self.settings, self.block = design, scenario, settings, block
        self.supply = supply
        self.size = len(settings) * len(block)
        self.failures: dict[int, Failure] = {}
        self.faults: Faults = {}
        self.problems: dict[str, dict[int, Failure]] = {}
        self.warnings: dict[str, dict[int, str]] = {}
        self.trace: dict[str, dict[int, Traced]] = {}

    def take_in(self, role: Role, outcome: Outcome) -> None:
        """Add what a generator, a step or the method gave, with a row for each of ours."""
        self.supply |= outcome.columns
        self.failures = outcome.failures | self.failures
        self.trace[str(role)] = outcome.trace
        warned = self.warnings.setdefault("", {})
        for row, text in outcome.warnings.items():
            warned[row] = f"{warned[row]}; {text}" if row in warned else text
        for row, faults in outcome.faults.items():
            self.faults[row] = self.faults.get(row, {}) | faults
            text = f"{role}: {', '.join(filter(None, faults.values()))}"[:1000]
            advice = str(role.mistake(f"gave an unusable output: {text.partition(': ')[2]}."))
            self.problems.setdefault("", {}).setdefault(
                row, Failure("partial", text, str(role), advice)
            )

    def call(
        self,
        caller: Caller,
        skip: Collection[int] = (),
        traced: bool = False,
        enough: Callable[[], bool] | None = None,
    ) -> Outcome:
        """Call a function on the rows that have not failed, with the arguments that each has.

        With `enough`, the outcome may hold only the first rows.
        """
        role = caller.role
        numbers = [place * SETTING + r for place in self.settings for r in self.block]
        wanted = {name: self.supply[name] for name in role.parameters if name in self.supply}
        singly = caller.watch.batch_was_fatal(caller.place, self.block)
        seeds = functools.cache(lambda: self._seeds(role))
        outcome, reached = Outcome(np.zeros(self.size)), self.size
        for absent, group in self._groups(wanted, {*skip, *self.failures}).items():
            rows = group if reached == self.size else [row for row in group if row < reached]
            available = {"rng", *self.supply}.difference(absent)
            if lacking := role.lacks(available):
                if role.kind != "metric":
                    known = available | self.design.step_outputs - {lacking[0]}
                    hint = OTHER_GENERATORS if self.design.study.all("generator")[1:] else ""
                    failure = failure_of(role, role.unsupplied(lacking[0], known, hint))
                    outcome.failures |= dict.fromkeys(rows, failure)
            elif rows:
                arguments = {name: wanted[name] for name in wanted if name not in absent}
                part = caller(Runs(numbers, arguments, seeds).take(rows), singly, traced, enough)
                outcome.place(rows, part)
                reached = rows[len(part)] if len(part) < len(rows) else reached
        outcome = outcome.part(0, reached)
        if role.kind != "metric":
            self._refuse_taken_names(role, outcome)
        return outcome

    def offered(self) -> frozenset[str]:
        """The names that a metric may take."""
        derived = ("lower", "upper") if limits.have_interval(self.supply) else ()
        return frozenset({"rng", *self.supply, *derived})

    def score(self, callers: Iterable[Caller], traced: bool) -> dict[Role, Outcome]:
        """Call metrics. One that fails, or whose input is unusable, loses only its own value."""
        scores = {}
        for caller in callers:
            metric = caller.role
            if metric.parameters.keys() & {"lower", "upper"}:
                rows = [row for row in range(self.size) if row not in self.failures]
                self.supply |= limits.derive(
                    self.supply, rows, self.faults, self.design.study.level
                )
            unusable = [row for row in self.faults if self._lacks_input(metric, row)]
            scores[metric] = outcome = self.call(caller, unusable, traced)
            values = outcome.columns.get(metric.name, [])
            for row in self.faults if values else ():
                values[row] = self._without_faulty_estimands(metric, row, values[row])
            numeric = IMMUTABLE.difference([type(None)]).issuperset(map(type, values))
            blank = [] if numeric else [row for row, v in enumerate(values) if is_blank(v)]
            silent = Failure("partial", "", str(metric))
            self.problems[metric.name] = dict.fromkeys(unusable + blank, silent) | outcome.failures
            self.warnings[metric.name] = outcome.warnings
            self.trace[str(metric)] = outcome.trace
        return scores

    def messages(self) -> Encoded:
        """The columns that say what went wrong."""
        encoded = columns.texts(STATUS, {row: f.status for row, f in self.failures.items()})
        encoded |= columns.texts(MESSAGE, {row: f.message for row, f in self.failures.items()})
        for name, found in self.problems.items():
            said = {row: f.message for row, f in found.items() if row not in self.failures}
            encoded |= columns.texts(Column("problem", name, "text"), said)
        for name, warned in self.warnings.items():
            encoded |= columns.texts(Column("warning", name, "text"), warned)
        return encoded

    def all_failures(self) -> dict[int, list[Failure]]:
        """For each row, the failure that ended its run, or else its problems."""
        found: dict[int, list[Failure]] = {}
        for row, problem in (pair for each in self.problems.values() for pair in each.items()):
            if problem.message:
                found.setdefault(row, []).append(problem._replace(status="partial"))
        return found | {row: [failure] for row, failure in self.failures.items()}

    def _seeds(self, role: Role) -> np.ndarray:
        design, scenario = self.design, self.scenario
        if role.kind == "generator":
            return streams.seeds(design.data_stream(scenario), self.block)
        each = (design.run_stream(role, scenario, setting) for setting in self.settings.values())
        return np.concatenate([streams.seeds(stream, self.block) for stream in each])

    def _groups(self, wanted: Columns, skip: set[int]) -> dict[tuple[str, ...], list[int]]:
        """The rows, by the arguments that they lack."""
        patchy = [name for name, column in wanted.items() if _has_gaps(column)]
        if not (skip or patchy):
            return {(): list(range(self.size))}
        groups: dict[tuple[str, ...], list[int]] = {}
        for row in (row for row in range(self.size) if row not in skip):
            absent = tuple(name for name in patchy if wanted[name][row] is Absent)
            groups.setdefault(absent, []).append(row)
        return groups

    def _lacks_input(self, metric: Role, row: int) -> bool:
        faults = self.faults[row]
        for name in {name for name, _ in faults} & metric.parameters.keys():
            value = self.supply[name][row]
            if not by_estimand(value) or all((name, str(e)) in faults for e, _ in value.items()):
                return True
        return False

    def _without_faulty_estimands(self, metric: Role, row: int, value: Any) -> Any:
        """A comparison with NaN is False, which would pass for a score."""
        faulty = {estimand for name, estimand in self.faults[row] if name in metric.parameters}
        if not faulty or value is Absent:
            return value
        if not by_estimand(value):  # It counts only if it picks other estimands, by their names.
            named = set(getattr(getattr(metric.function, "__code__", None), "co_consts", ()))
            given = (self.supply[n][row] for n, _ in self.faults[row] if n in metric.parameters)
            sound = {str(e) for own in given if by_estimand(own) for e, _ in own.items()} - faulty
            return value if named & sound and not named & faulty else math.nan
        return {key: math.nan if str(key) in faulty else part for key, part in value.items()}

    def _refuse_taken_names(self, role: Role, outcome: Outcome) -> None:
        for name in list(outcome.columns):
            if reason := self._why_taken(name):
                rows = [i for i, v in enumerate(outcome.columns.pop(name)) if v is not Absent]
                failure = failure_of(role, role.mistake(f"returns {name!r}, {reason}."))
                outcome.failures |= dict.fromkeys(rows, failure)

    def _why_taken(self, name: Any) -> str | None:
        if not isinstance(name, str):
            return "but the names of outputs must be text"
        if name in NOT_FOR_OUTPUTS:
            return "a name that simstudy uses"
        if name in self.design.taken:
            return "which also names a factor or a metric: the name is used twice"
        if name in self.supply:
            return "which a setup, the generator or a step returns too: it is used twice"
        return None


def side_by_side(outcomes: list[Outcome]) -> Outcome:
    """One outcome with the rows of all these, one after another."""
    if len(outcomes) == 1:
        return outcomes[0]
    length = len(outcomes[0])
    whole = Outcome(np.concatenate([outcome.seconds for outcome in outcomes]))
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.columns):
        each = (outcome.columns.get(name) or [Absent] * length for outcome in outcomes)
        whole.columns[name] = list(itertools.chain.from_iterable(each))
    for number, outcome in enumerate(outcomes):
        whole.note(range(number * length, (number + 1) * length), outcome)
    return whole


def _has_gaps(column: list[Any]) -> bool:
    return any(map(operator.is_, column, itertools.repeat(Absent)))
