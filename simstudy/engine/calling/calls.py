"""The one protocol by which every function is called: columns in, columns out.

A batched function takes the columns as they are. A plain one is called on each row in turn, and
so is a batched one whose batch has failed.
"""

import errno
import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from typing import Any

import numpy as np

from simstudy.engine.calling import global_streams, outputs, tracing
from simstudy.engine.calling.copies import IMMUTABLE, OUTSIDE, for_batch, loaded, private
from simstudy.engine.calling.reads import Reads
from simstudy.engine.calling.watch import DEADLINE, FIRST, LAST, ROLE, Halt, Watch, timed_out
from simstudy.keys.scripts import ScriptFunction
from simstudy.process import IN_RUN
from simstudy.store.columns import Absent, Columns
from simstudy.store.pieces import Failure, Traced
from simstudy.study import streams
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.roles import Role

FEW = 16  # For fewer calls, seeding the global generators is cheaper than watching them.
ASK_EVERY = 0.005  # Seconds between two questions whether to stop.
REPEATS = 1000, 2.0  # The most calls, and seconds, that are repeated for an unseeded generator.
OUTSIDE_STREAM = (
    "draws from a random generator made outside it, so its numbers would depend on the order of "
    "the runs. Take the argument rng, and draw from that."
)


@dataclass
class Runs:
    """Runs to call a function on: their numbers, their arguments and a way to their seeds."""

    numbers: list[int]
    arguments: Columns
    seeds: Callable[[], np.ndarray]

    def take(self, rows: list[int] | range) -> Runs:
        """Only these rows."""
        if len(rows) == len(self.numbers):
            return self
        arguments = {name: [column[i] for i in rows] for name, column in self.arguments.items()}
        return Runs([self.numbers[i] for i in rows], arguments, lambda: self.seeds()[list(rows)])


@dataclass
class Outcome:
    """What came of calling a function, by row."""

    seconds: np.ndarray
    columns: Columns = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    faults: outputs.Faults = field(default_factory=dict)
    trace: dict[int, Traced] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.seconds)

    def place(self, rows: list[int] | range, part: Outcome) -> None:
        """Fill in the outcome of some of the rows."""
        self.note(rows, part)
        if len(part) == len(self):
            self.seconds, self.columns = part.seconds, part.columns
            return
        self.seconds[list(rows[: len(part)])] = part.seconds
        for name, values in part.columns.items():
            if name not in self.columns:
                self.columns[name] = [Absent] * len(self)
            for row, value in zip(rows, values, strict=False):
                self.columns[name][row] = value

    def note(self, rows: list[int] | range, part: Outcome) -> None:
        """Fill in the failures, warnings, faults and trace of some of the rows."""
        for ours, theirs in zip(self._by_row(), part._by_row(), strict=True):
            ours |= {rows[i]: entry for i, entry in theirs.items()}

    def part(self, first: int, stop: int) -> Outcome:
        """Only the rows from `first` to before `stop`."""
        if (first, stop) == (0, len(self)):
            return self
        columns = {name: column[first:stop] for name, column in self.columns.items()}
        by_row: list[Any] = [
            {row - first: entry for row, entry in entries.items() if first <= row < stop}
            for entries in self._by_row()
        ]
        return Outcome(self.seconds[first:stop], columns, *by_row)

    def _by_row(self) -> list[dict[int, Any]]:
        return [self.failures, self.warnings, self.faults, self.trace]


def failure_of(role: Role, error: BaseException) -> Failure:
    """An exception as data. A full disk is no fault of the run, and stops the job instead."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error
    if isinstance(error, StudyError):
        return Failure("error", str(error).partition(": ")[2], str(role), str(error), mistake=True)
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    return Failure("error", f"{role}: {name}: {error}"[:1000], str(role), users_traceback(error))


@dataclass
class Caller:
    """Calls one function: seeded, timed, watched and shielded from the other calls.

    place: the function's place in the study, by which the supervisor knows it.
    wanted: the outputs to hand on, or None for all. The others are dropped without being copied.
    """

    role: Role
    place: int
    watch: Watch
    reads: Reads
    timeout: float
    wanted: Collection[str] | None = None
    _uses_globals: bool = False
    _repeated: tuple[int, float] = 0, 0.0

    def __call__(
        self,
        runs: Runs,
        singly: bool = False,
        traced: bool = False,
        enough: Callable[[], bool] | None = None,
    ) -> Outcome:
        """Call the function on the runs. Once there is `enough`, the outcome is cut short.

        Calls in which NumPy made an unseeded generator are repeated, to see whether it matters.
        """
        took_entropy = global_streams.watch_entropy()
        outcome = self._call(runs, singly, traced, enough)
        calls, seconds = self._repeated
        if took_entropy() and calls < REPEATS[0] and seconds < REPEATS[1] and not self.watch.halted:
            again = self._call(runs.take(range(len(outcome))), singly, traced, enough)
            self._repeated = calls + len(again), seconds + float(again.seconds.sum())
            tracing.require_same(self.role, outcome.columns, again.columns)
        return outcome

    def _call(
        self, runs: Runs, singly: bool, traced: bool, enough: Callable[[], bool] | None
    ) -> Outcome:
        size, batch = len(runs.numbers), self.role.options.batch_size
        whole, reached = Outcome(np.zeros(size)), 0
        self.watch.slots[ROLE], self.watch.halted = self.place, False
        self.watch.may_halt = enough is not None  # Metrics go on, to complete the finished runs.
        step = size if singly or traced or batch == 1 else batch
        used_outside = streams.drawn_from(list(OUTSIDE) if self.role.kind != "setup" else [])
        with _shielded() as heard, self.reads.by(str(self.role)):
            while reached < size:
                rows = range(reached, min(reached + step, size))
                part, outcome = runs.take(rows), None
                if batch > 1 and len(rows) > 1 and not (singly or traced or self._uses_globals):
                    outcome = self._together(part, heard)
                if outcome is None:
                    outcome = self._apart(part, heard, traced, enough)
                whole.place(rows, outcome)
                reached += len(outcome)
                if len(outcome) < len(rows) or (reached < size and enough and enough()):
                    break
        whole = whole.part(0, reached)
        if used_outside():
            mistake = failure_of(self.role, self.role.mistake(OUTSIDE_STREAM))
            whole.failures = dict.fromkeys(range(reached), mistake)
        mistakes, whole.faults = outputs.screen(self.role, whole.columns)
        whole.failures = {r: failure_of(self.role, m) for r, m in mistakes.items()} | whole.failures
        for row in np.flatnonzero(whole.seconds > self.timeout).tolist():
            whole.failures[row] = timed_out(str(self.role), self.timeout)
        return whole

    def _together(self, runs: Runs, heard: list[str]) -> Outcome | None:
        """One call on all the runs; None if it fails, or draws from a global generator."""
        size, slots = len(runs.numbers), self.watch.slots
        arguments = {name: for_batch(column) for name, column in runs.arguments.items()}
        if "rng" in self.role.parameters:
            arguments["rng"] = streams.generators(runs.seeds())
        drew = global_streams.watch()
        if global_streams.has_numba():  # Its draws go unseen, but the pilot's repeats show them.
            drew = streams.drawn_from(streams.GLOBALS.values())
        began = monotonic()
        slots[FIRST], slots[LAST] = runs.numbers[0], runs.numbers[-1]
        slots[DEADLINE] = began + size * self.timeout
        try:
            columns = outputs.unbatch(self.role, self.role.function(**arguments), size)
        except (Exception, SystemExit) as error:
            if not (failure := failure_of(self.role, error)).mistake:
                return None
            return Outcome(np.zeros(size), failures=dict.fromkeys(range(size), failure))
        finally:
            slots[DEADLINE] = 0
            said = _drain(heard)
            if self.watch.halted:
                raise Halt
        share = (monotonic() - began) / size
        self._uses_globals = drew()
        if self._uses_globals or share > self.timeout:
            return None
        noted = dict.fromkeys(range(size), f"in its batch: {said}") if said else {}
        return Outcome(np.full(size, share), columns, warnings=noted)

    def _apart(
        self, runs: Runs, heard: list[str], traced: bool, enough: Callable[[], bool] | None
    ) -> Outcome:
        """A call a run. The global generators are seeded only if it turns out to matter."""
        always = global_streams.has_numba() or global_streams.has_r()
        if traced or self._uses_globals or always or len(runs.numbers) < FEW:
            return self._each(runs, heard, True, traced, enough)
        drew = global_streams.watch()
        outcome = self._each(runs, heard, False, False, enough)
        self._uses_globals = drew()
        if self._uses_globals and self.watch.halted:
            raise Halt
        return self._each(runs, heard, True, False, enough) if self._uses_globals else outcome

    def _each(
        self,
        runs: Runs,
        heard: list[str],
        seed_globals: bool,
        traced: bool,
        enough: Callable[[], bool] | None,
    ) -> Outcome:
        role, watch, timeout = self.role, self.watch, self.timeout
        slots, fatal = watch.slots, watch.fatal
        function = self._as_batch_of_one if role.options.batch else role.function
        trace: dict[int, Traced] = {}
        seeds = runs.seeds() if seed_globals or "rng" in role.parameters else np.empty((0, 0))
        results: list[Any] = []
        seconds, failures, noted = [], {}, {}
        seed = streams.seed_r if isinstance(role.function, ScriptFunction) else global_streams.seed
        is_metric, hand_on = role.kind == "metric", self._hand_on
        next_question = monotonic() + ASK_EVERY if enough else math.inf
        rows = self._rows(runs, seeds)
        for row, (number, arguments) in enumerate(zip(runs.numbers, rows, strict=False)):
            if seed_globals:
                seed(seeds[row])
            finish_trace = tracing.begin(role, arguments.get("rng")) if traced else None
            result: Any = Absent
            began = monotonic()
            if fatal and (self.place, number) in fatal:
                failures[row] = fatal[self.place, number]
            else:
                slots[FIRST] = slots[LAST] = number
                slots[DEADLINE] = began + timeout
                try:
                    # A copy, since the next call may fill the same array or refit the same model.
                    returned = function(**arguments)
                    result = private(returned) if is_metric else hand_on(returned)
                except (Exception, SystemExit) as error:
                    result, failures[row] = Absent, failure_of(role, error)
                except Halt:
                    pass
                slots[DEADLINE] = 0
                if watch.halted:
                    failures.pop(row, None)
                    if not results:
                        raise Halt
                    break
            ended = monotonic()
            seconds.append(ended - began)
            results.append(result)
            if heard:
                noted[row] = _drain(heard)
            if finish_trace and result is not Absent:
                trace[row] = finish_trace(result)
            if ended > next_question:
                if enough and enough():
                    break
                next_question = ended + 4 * ASK_EVERY
        columns = outputs.transpose(role, results)
        return Outcome(np.array(seconds), columns, failures, noted, trace=trace)

    @cached_property
    def _copy(self) -> Callable[[Any], Any]:
        """What crosses to another language, and what comes back, is a copy already."""
        return loaded if isinstance(self.role.function, ScriptFunction) else private

    def _hand_on(self, returned: Any) -> dict[str, Any]:
        """A copy of the outputs. An array or object that nothing will use becomes None."""
        result = returned.copy() if type(returned) is dict else outputs.as_dict(self.role, returned)
        if self.role.kind == "setup":  # Its outputs are stored at once, and may be large.
            return result
        copy = self._copy
        for name, value in result.items():
            if type(value) not in IMMUTABLE:
                unused = self.wanted is not None and name not in self.wanted
                result[name] = None if unused and not outputs.is_scalar(value) else copy(value)
        return result

    def _rows(self, runs: Runs, seeds: np.ndarray) -> Iterator[dict[str, Any]]:
        """Each run's own arguments, copied only when its turn comes."""
        columns: dict[str, Any] = {
            name: column if IMMUTABLE.issuperset(map(type, column)) else map(self._copy, column)
            for name, column in runs.arguments.items()
        }
        if "rng" in self.role.parameters:
            columns["rng"] = map(streams.generator, seeds)
        if not columns:
            return itertools.repeat({})
        rows = zip(*columns.values(), strict=True)
        return map(dict, map(zip, itertools.repeat(tuple(columns)), rows))

    def _as_batch_of_one(self, **arguments: Any) -> Any:
        result = self.role.function(**{name: [value] for name, value in arguments.items()})
        row = {name: column[0] for name, column in outputs.unbatch(self.role, result, 1).items()}
        return row[self.role.name] if self.role.kind == "metric" else row


@contextmanager
def _shielded() -> Iterator[list[str]]:
    """Record warnings, and undo what the calls do to NumPy's handling of errors."""
    heard: list[str] = []
    in_run = IN_RUN.set(True)
    try:
        with warnings.catch_warnings(action="always"), np.errstate(**np.geterr()):
            warnings.simplefilter("ignore", ResourceWarning)  # It comes when garbage is collected.
            warnings.showwarning = lambda text, kind, *_: heard.append(f"{kind.__name__}: {text}")
            yield heard
    finally:
        IN_RUN.reset(in_run)


def _drain(heard: list[str]) -> str:
    said = "; ".join(dict.fromkeys(heard))[:1000]
    heard.clear()
    return said
