"""Before stored runs are reused, some are computed again and compared.

This catches what no key can see: a file that native code reads, a library behind a wrapper, a
change in simstudy itself. Runs that fail the check are set aside, and so computed afresh.
"""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from time import monotonic
from typing import NamedTuple

from simstudy.engine import comparing
from simstudy.engine.comparing import ROUNDING, Difference, Run
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool
from simstudy.engine.worker import Worker
from simstudy.store import chunks
from simstudy.store.blocks import Segment
from simstudy.store.columns import MESSAGE, STATUS
from simstudy.store.writing import TIMED_OUT
from simstudy.study.errors import StudyError

LEAST_SECONDS = 0.25
SHARE = 0.01  # Of the time that the stored runs took.
SECOND_LOOK = 12, 2.0  # After a difference: so many more runs of a method, within so many seconds.
BEYOND_ROUNDING = 1e-3


class StoredRun(NamedTuple):
    """A stored run."""

    run: Run
    segment: Segment


class Compared(NamedTuple):
    """A stored run beside the same run as it is computed now."""

    sample: StoredRun
    differences: list[Difference]
    had_failed: bool
    elsewhere: bool  # Whether it was stored by another kind of processor.
    new_error: str  # The message, if the stored run returned and now raises.


def check(plan: Plan, pool: Pool) -> list[str]:
    """Set aside the stored runs that no longer repeat. Returns what was found, in sentences."""
    return _Check(plan, pool).notices()


def compare(plan: Plan, worker: Worker, sample: StoredRun) -> Compared:
    """Compute one stored run again, from nothing that is stored."""
    run, segment = sample
    piece = comparing.compute(worker, plan.design, run)
    stored = chunks.read_segment(segment.part(run.replicate, run.replicate + 1))
    then, now = comparing.outputs_of(stored), comparing.outputs_of(piece.columns)
    current = plan.current_metrics(run.scenario, segment.block)
    found = comparing.differences(plan.design, run, then, now, current)
    failed = any(source == "problem" or name == "run_status" for source, name, _ in then)
    undecided = comparing.had_mishap(now)
    raises = not failed and now.get(("run", STATUS.name, None)) == "error"
    error = now["run", MESSAGE.name, None] if raises else ""
    elsewhere = piece.machine != segment.block.machine
    return Compared(sample, [] if undecided else found, failed, elsewhere, error)


class _Check:
    def __init__(self, plan: Plan, pool: Pool) -> None:
        self.plan, self.pool, self.design = plan, pool, plan.design
        self.cells: dict[tuple[int, int], list[Segment]] = {}
        self._failed: dict[object, set[int]] = {}
        whole = self.design.replicates
        for scenario, arms in enumerate(self.design.grid):
            for cell in ((scenario, arm) for arm in arms):
                stored = plan.valid.get(cell) or plan.unscored.get(cell) or ()
                if segments := [s.part(0, whole) for s in stored if s.first < whole]:
                    self.cells[cell] = segments

    def notices(self) -> list[str]:
        cells = random.sample(list(self.cells), len(self.cells))
        needed, others = self._one_for_each_function(cells)
        stored = sum(s.block.cost * (s.stop - s.first) for own in self.cells.values() for s in own)
        found = self._compare([*needed, *self._failures()])
        found += self._compare(map(self._sample, others), max(LEAST_SECONDS, SHARE * stored))
        rejected: dict[str, str] = {}
        looked: set[int] = set()
        for result in (result for result in found if result.differences):  # The list grows.
            run = result.sample.run
            self._judge(result, rejected)
            if (
                rejected
                and run.scenario not in looked
                and len(looked) < 3
                and not result.had_failed
            ):
                looked.add(run.scenario)  # The cause may lie in the data, which all methods share.
                found += self._second_look(run.scenario, rejected)
        chunks.reject(self.design.results, self.plan.chunks, [name for name in rejected if name])
        return list(dict.fromkeys(rejected.values()))

    def _sample(self, cell: tuple[int, int]) -> StoredRun:
        """A run of the cell, in which nothing failed if there is one: a failure proves little."""
        segments = random.sample(self.cells[cell], len(self.cells[cell]))
        for partial, segment in itertools.product((False, True), segments):
            if replicates := self._sound(segment, partial):
                return StoredRun(Run(*cell, random.choice(replicates)), segment)
        return StoredRun(Run(*cell, segments[0].first), segments[0])

    def _sound(self, segment: Segment, partial: bool = False) -> Sequence[int]:
        """The replicates of a segment that did not fail; with `partial`, not as a whole."""
        block, replicates = segment.block, range(segment.first, segment.stop)
        if not block.failures:
            return replicates
        if (key := (block.path, block.offset, partial)) not in self._failed:
            self._failed[key] = set(chunks.failed_rows(block, partly=not partial))
        return [r for row, r in enumerate(replicates, segment.row) if row not in self._failed[key]]

    def _one_for_each_function(
        self, cells: list[tuple[int, int]]
    ) -> tuple[list[StoredRun], list[tuple[int, int]]]:
        """Samples that cover every function, from the soundest cells; and the other cells."""
        needed: dict[tuple[int, int], StoredRun] = {}
        covered: set[str] = set()
        for suits in (self._sound, lambda s: self._sound(s, partial=True), lambda _: True):
            for cell in cells:
                block = self.cells[cell][0].block
                functions = [*block.functions, *block.metrics]
                if not covered.issuperset(functions) and any(map(suits, self.cells[cell])):
                    covered.update(functions)
                    needed[cell] = self._sample(cell)
        return list(needed.values()), [cell for cell in cells if cell not in needed]

    def _failures(self) -> Iterator[StoredRun]:
        """One failed run of each kind and method, time-outs aside."""
        tried = set()
        for scenario, arm, segment in self.plan.used:
            for kind, row in segment.block.failures.items():
                inside = segment.row <= row < segment.row + segment.stop - segment.first
                key = segment.block.functions[-1], kind
                if inside and TIMED_OUT not in kind and key not in tried:
                    tried.add(key)
                    yield StoredRun(Run(scenario, arm, segment.first + row - segment.row), segment)

    def _compare(
        self, samples: Iterable[StoredRun], seconds: float | None = None
    ) -> list[Compared]:
        """Compare all the samples, side by side; or, in turn, as many as fit into the seconds."""
        if seconds is None:
            return self.pool.each(lambda worker, s: compare(self.plan, worker, s), samples)
        found, deadline = [], monotonic() + seconds
        for sample in samples:
            if (left := deadline - monotonic()) <= 0:
                break
            if sample.segment.block.cost < left:
                found.append(compare(self.plan, self.pool[0], sample))
        return found

    def _more(self, cells: list[tuple[int, int]]) -> list[Compared]:
        samples = [self._sample(random.choice(cells)) for _ in range(SECOND_LOOK[0])]
        return self._compare(samples[:1]) + self._compare(samples[1:], SECOND_LOOK[1])

    def _second_look(self, scenario: int, rejected: dict[str, str]) -> list[Compared]:
        found = []
        for method, arms in self.design.by_method(self.design.grid[scenario]):
            cells = [(scenario, arm) for arm in arms if (scenario, arm) in self.cells]
            if cells and str(method) not in rejected:
                found += self._more(cells)
        return found

    def _judge(self, result: Compared, rejected: dict[str, str]) -> None:
        """Add what a difference touches to the rejected functions."""
        first, run = result.differences[0], result.sample.run
        arm = self.design.arms[run.arm]
        if str(first.role) in rejected or str(arm.role) in rejected:
            return
        if result.new_error and not result.elsewhere:  # The cause may pass, so nothing is given up.
            raise StudyError(
                f"A stored run now fails, although its code is the same ({run.label(self.design)}):"
                f"\n{result.new_error}\nThe stored runs are untouched. Mend the cause, or give "
                "--forceall to compute them afresh."
            )
        if result.had_failed and any(
            d.then is None or d.name == "run_status" for d in result.differences
        ):
            said = f"A failed run of {arm.role} now works, so its failed runs are tried again."
            rejected[chunks.FAILURES_OF.format(arm.role)] = said
        elif result.elsewhere and self._is_rounding(result):
            if max(found.relative for found in result.differences) > ROUNDING:
                rejected[""] = (
                    f"The stored runs of {arm.role} come from another kind of processor, and "
                    "differ here by what may be magnified rounding. They are kept; --forceall "
                    "would compute them afresh."
                )
        else:
            said = (
                f"The stored runs of {first.role} no longer repeat, so they are computed again: "
                f"{first.name} was {first.values(', and is now')} "
                f"({run.label(self.design)})."
            )
            touched = [str(d.role) for d in result.differences if d.role.kind == first.role.kind]
            if first.role.kind != "metric":
                touched += [chunks.KEPT_OF.format(step.role) for step in arm.steps]
            rejected |= dict.fromkeys(touched, said)

    def _is_rounding(self, result: Compared) -> bool:
        """An iterative fit can magnify rounding in some runs, but a real change shows in all."""

        def is_large(compared: Compared) -> bool:
            return any(found.relative > BEYOND_ROUNDING for found in compared.differences)

        if not is_large(result):
            return True
        run, method = result.sample.run, self.design.arms[result.sample.run.arm].role
        cells = [
            c for c in self.cells if c[0] == run.scenario and self.design.arms[c[1]].role is method
        ]
        return not all(map(is_large, self._more(cells)))
