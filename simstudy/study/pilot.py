"""The first few runs: they catch mistakes and measure costs before the real jobs start."""

import itertools
import random
from collections.abc import Iterator
from time import monotonic

from simstudy.study.design import Task, rectangles
from simstudy.study.errors import StudyError, suggest
from simstudy.study.names import MEASURES
from simstudy.study.packing import Costs
from simstudy.study.plan import Plan
from simstudy.study.roles import Role
from simstudy.study.running.evaluate import Piece
from simstudy.study.running.watch import Failure
from simstudy.study.running.worker import Worker

FIRST_REPLICATES = 10
PATIENCE = 20, 5.0  # A failing method gets at least so many tries, and so many seconds.
LEAST_SECONDS = 0.2
MOST_RUNS = 4096


class Pilot:
    """Runs a sample of the missing runs. They are real runs, to be stored like any other."""

    def __init__(self, plan: Plan, worker: Worker) -> None:
        self.plan, self.design, self.worker = plan, plan.design, worker
        self.finished: list[tuple[Task, list[Piece]]] = []
        self.costs = Costs(plan.design)
        self.peak_mb = 0.0
        self._left: dict[int, dict[int, range]] = {}
        for task in reversed(plan.missing):
            self._left.setdefault(task.scenario, {}).update(
                dict.fromkeys(task.arms, task.replicates)
            )
        self._random = random.Random(0)
        self._began = monotonic()

    def check(self, keep_going: bool) -> None:
        """Raise for a mistake; and for a function that never works, unless told to go on."""
        cells: dict[tuple[Role, Role], list[tuple[int, int]]] = {}
        for scenario, arms in self._left.items():
            for arm in arms:
                pair = self.design.scenarios[scenario].role, self.design.arms[arm].role
                cells.setdefault(pair, []).append((scenario, arm))
        failures = {pair: self._seek_success(own, keep_going) for pair, own in cells.items()}
        self._check_outputs()
        if keep_going:
            return
        for role in (*self.design.generators, *self.design.methods):
            tried = [found for pair, found in failures.items() if role in pair]
            failed = [failure for found in tried for failure in found]
            own_fault = role.kind == "method" or all(f.culprit == str(role) for f in failed)
            if tried and all(tried) and own_fault and not self._has_worked(role):
                raise role.mistake(
                    f"failed in all {len(failed)} runs tried, so the study was stopped.\n"
                    f"{failed[0].traceback or failed[0].message}\n"
                    "To record the failures and go on, use --keep-going (or keep_going=True)."
                )

    def measure(self, share: float, most_seconds: float) -> None:
        """Time ever larger samples of each scenario, for about this share of the whole work."""
        scenarios = self._random.sample(sorted(self._left), len(self._left))
        review = 0.0
        for size in (8, 64, 512, MOST_RUNS):
            for task in (task for s in scenarios for task in self._samples(s, size)):
                if (spent := monotonic() - self._began) >= review:
                    whole = sum(map(self.costs.of, self.plan.missing))
                    budget = min(max(LEAST_SECONDS, share * whole), most_seconds)
                    if spent >= budget:
                        return
                    review = min(budget, 2 * spent)
                if self.costs.of(task) < 4 * budget:
                    self._run(task)

    def _samples(self, scenario: int, size: int) -> Iterator[Task]:
        """About this many of the next runs of each method."""
        for task in rectangles(scenario, self._left[scenario].items()):
            for _, arms in self.design.by_method(task.arms):
                chosen = sorted(self._random.sample(arms, min(size, len(arms))))
                yield Task(scenario, tuple(chosen), task.replicates[: size // len(chosen)])

    def _run(self, task: Task) -> list[Failure]:
        pieces = list(self.worker.pieces(task))
        self.finished.append((task, pieces))
        for arm in task.arms:
            self._left[task.scenario][arm] = self._left[task.scenario][arm][len(task.replicates) :]
        for piece in pieces:
            self.costs.note(piece.task, piece.cost)
            self.peak_mb = max(self.peak_mb, piece.peak_mb)
        return [failure for piece in pieces for failure in piece.failures.values()]

    def _seek_success(self, cells: list[tuple[int, int]], keep_going: bool) -> list[Failure]:
        """Try cell after cell until a run works. Returns the failures if none does."""
        self._random.shuffle(cells)
        failures: list[Failure] = []
        began = monotonic()
        for _, (scenario, arm) in itertools.product(range(FIRST_REPLICATES), cells):
            if len(failures) >= PATIENCE[0] and monotonic() - began > PATIENCE[1]:
                break
            if replicate := self._left[scenario][arm][:1]:
                if not (failed := self._run(Task(scenario, (arm,), replicate))):
                    return []
                failures += failed
                if failed[0].mistake and not keep_going:
                    break
        for failure in failures:
            if failure.mistake:
                raise StudyError(failure.traceback)
        return failures

    def _has_worked(self, role: Role) -> bool:
        blocks = (segment.block for segment in self.plan.used)
        return any(
            getattr(block, role.kind) == role.name and block.failed < block.size for block in blocks
        )

    def _check_outputs(self) -> None:
        """Every metric must suit some method, and what is to be kept must be returned."""
        pieces = [piece for _, pieces in self.finished for piece in pieces]
        offers = {piece.names for piece in pieces}
        offers |= {frozenset(segment.block.names) for segment in self.plan.used}
        offers = {names.union(self.design.setups.values) for names in offers}
        everything = frozenset().union(*offers)
        worked = {self.design.arms[p.task.arms[0]].role for p in pieces if not p.failures}
        if not all(role in worked or self._has_worked(role) for role in self.design.methods):
            return  # What a failing method would return is unknown.
        for metric in self.design.metrics:
            metric.require(
                min(
                    offers, key=lambda names: (len(metric.lacks(names)), -len(names), sorted(names))
                )
            )
            if metric.name in MEASURES and everything & {"estimate", "lower", "p_value"}:
                raise metric.mistake("has the name of a measure that simstudy computes itself.")
        for role in (*self.design.generators, *self.design.methods):
            for name in set(role.options.keep) - everything:
                # Without a near name, it may be that only other cells return it.
                if (hint := suggest(name, everything, cutoff=0.8)).startswith("Did"):
                    raise role.mistake(f"does not return {name!r} to keep. {hint}")
