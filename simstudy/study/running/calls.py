"""The one protocol by which every function is called: columns in, columns out.

A batched function takes the columns as they are. A plain one is called on each row in turn, and
so is a batched one whose batch has failed.
"""

import errno
import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np

from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.roles import Role
from simstudy.study.running import outputs, streams
from simstudy.study.running.copies import IMMUTABLE, for_batch, private
from simstudy.study.running.outputs import Absent, Columns
from simstudy.study.running.watch import DEADLINE, FIRST, LAST, ROLE, Failure, Watch, timed_out

FEW = 16  # For fewer calls, seeding the global generators is cheaper than watching them.
STRAYED = (
    "draws from a random generator made outside it, so its numbers would depend on the order of "
    "the runs. Take the argument rng, and draw from that."
)


@dataclass
class Runs:
    """Runs to call a function on: their numbers, their arguments and a way to their seeds."""

    numbers: list[int]
    arguments: Columns
    seeds: Callable[[], np.ndarray]

    def take(self, rows: list[int] | range) -> "Runs":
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

    def place(self, rows: list[int] | range, part: "Outcome") -> None:
        """Fill in the outcome of some of the rows."""
        self.failures |= {rows[i]: failure for i, failure in part.failures.items()}
        self.warnings |= {rows[i]: text for i, text in part.warnings.items()}
        if len(rows) == len(self.seconds):
            self.seconds, self.columns = part.seconds, part.columns
            return
        self.seconds[list(rows)] = part.seconds
        for name, values in part.columns.items():
            if name not in self.columns:
                self.columns[name] = [Absent] * len(self.seconds)
            for row, value in zip(rows, values, strict=True):
                self.columns[name][row] = value


def failure_of(role: Role, error: BaseException) -> Failure:
    """An exception as data. A full disk is no fault of the run, and stops the job instead."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error
    if isinstance(error, StudyError):
        return Failure("error", str(error).partition(": ")[2], str(role), str(error), mistake=True)
    message = f"{role}: {type(error).__name__}: {error}"
    trace = users_traceback(error) if error.__traceback__ else str(role.mistake(f"gave {error}."))
    return Failure("error", message[:1000], str(role), trace)


class Caller:
    """Calls one function, seeded, timed and shielded from the other calls.

    It must leave alone the `outside` random generators, which were there before any run.
    """

    def __init__(
        self, role: Role, place: int, watch: Watch, timeout: float | None, outside: list[Any]
    ) -> None:
        self.outside = outside
        self.role, self.place, self.watch = role, place, watch
        self.timeout = timeout or math.inf
        self._uses_globals = False

    def __call__(self, runs: Runs, singly: bool = False) -> Outcome:
        """Call the function on all the runs."""
        size, batch = len(runs.numbers), self.role.options.batch_size
        whole = Outcome(np.zeros(size))
        self.watch.slots[ROLE] = self.place
        step = size if singly or batch == 1 else batch
        strayed = streams.drawn_from(self.outside)
        with _recording_warnings() as heard, np.errstate(**np.geterr()):
            for first in range(0, size, step):
                rows = range(first, min(first + step, size))
                part = runs.take(rows)
                together = batch > 1 and len(rows) > 1 and not (singly or self._uses_globals)
                outcome = self._together(part, heard) if together else None
                whole.place(rows, outcome or self._apart(part, heard))
        if strayed():
            mistake = failure_of(self.role, self.role.mistake(STRAYED))
            whole.failures = dict.fromkeys(range(size), mistake)
        for name, column in whole.columns.items():
            for row, fault in outputs.faults(self.role, name, column).items():
                whole.failures.setdefault(row, failure_of(self.role, fault))
        for row in np.flatnonzero(whole.seconds > self.timeout).tolist():
            whole.failures[row] = timed_out(str(self.role), self.timeout)
        return whole

    def _together(self, runs: Runs, heard: list[str]) -> Outcome | None:
        """One call on all the runs; None if it fails, or draws from a global generator."""
        size, slots = len(runs.numbers), self.watch.slots
        arguments = {name: for_batch(column) for name, column in runs.arguments.items()}
        if "rng" in self.role.parameters:
            arguments["rng"] = streams.generators(runs.seeds())
        drew, began = streams.watch_globals(), monotonic()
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
        share = (monotonic() - began) / size
        self._uses_globals = drew()
        if self._uses_globals or share > self.timeout:
            return None
        noted = dict.fromkeys(range(size), f"in its batch: {said}") if said else {}
        return Outcome(np.full(size, share), columns, warnings=noted)

    def _apart(self, runs: Runs, heard: list[str]) -> Outcome:
        """A call a run. The global generators are seeded only if it turns out to matter."""
        if len(runs.numbers) >= FEW and not self._uses_globals:
            drew = streams.watch_globals()
            outcome = self._each(runs, heard, seed_globals=False)
            self._uses_globals = drew()
            if not self._uses_globals:
                return outcome
        return self._each(runs, heard, seed_globals=True)

    def _each(self, runs: Runs, heard: list[str], seed_globals: bool) -> Outcome:
        role, slots, fatal, timeout = self.role, self.watch.slots, self.watch.fatal, self.timeout
        function = self._as_batch_of_one if role.options.batch else role.function
        seeds = runs.seeds() if seed_globals or "rng" in role.parameters else np.empty(0)
        results: list[Any] = []
        seconds, failures, noted = [], {}, {}
        for row, (number, arguments) in enumerate(
            zip(runs.numbers, self._rows(runs, seeds), strict=False)
        ):
            if seed_globals:
                streams.seed_globals(seeds[row])
            result: Any = Absent
            began = monotonic()
            if fatal and (self.place, number) in fatal:
                failures[row] = fatal[self.place, number]
            else:
                slots[FIRST] = slots[LAST] = number
                slots[DEADLINE] = began + timeout
                try:
                    # A copy, since the next call may fill the same array or refit the same model.
                    result = private(function(**arguments))
                    if type(result) is not dict and role.kind != "metric":
                        result = outputs.as_dict(role, result)
                except (Exception, SystemExit) as error:
                    result, failures[row] = Absent, failure_of(role, error)
                slots[DEADLINE] = 0
            seconds.append(monotonic() - began)
            results.append(result)
            if heard:
                noted[row] = _drain(heard)
        return Outcome(np.array(seconds), outputs.transpose(role, results), failures, noted)

    def _rows(self, runs: Runs, seeds: np.ndarray) -> Iterator[dict[str, Any]]:
        """Each run's own arguments, copied only when its turn comes."""
        columns: dict[str, Any] = {
            name: column if IMMUTABLE.issuperset(map(type, column)) else map(private, column)
            for name, column in runs.arguments.items()
        }
        if "rng" in self.role.parameters:
            columns["rng"] = streams.generators(seeds)
        if not columns:
            return itertools.repeat({})
        rows = zip(*columns.values(), strict=True)
        return map(dict, map(zip, itertools.repeat(tuple(columns)), rows))

    def _as_batch_of_one(self, **arguments: Any) -> Any:
        result = self.role.function(**{name: [value] for name, value in arguments.items()})
        row = {name: column[0] for name, column in outputs.unbatch(self.role, result, 1).items()}
        return row[self.role.name] if self.role.kind == "metric" else row


@contextmanager
def _recording_warnings() -> Iterator[list[str]]:
    heard: list[str] = []
    with warnings.catch_warnings(action="always"):
        warnings.simplefilter("ignore", ResourceWarning)  # It comes when garbage is collected.
        warnings.showwarning = lambda text, kind, *_: heard.append(f"{kind.__name__}: {text}")
        yield heard


def _drain(heard: list[str]) -> str:
    said = "; ".join(dict.fromkeys(heard))[:1000]
    heard.clear()
    return said
