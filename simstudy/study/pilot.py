"""The first few runs: they catch mistakes and measure costs before the real jobs start."""

import itertools
import random
from collections.abc import Iterator
from time import monotonic

from simstudy.study.checks import check_outputs
from simstudy.study.design import Task, rectangles
from simstudy.study.errors import CLOSE, StudyError, nearest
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
        for task in plan.missing:  # Each cell's first stretch of missing replicates.
            left = self._left.setdefault(task.scenario, {})
            for arm in task.arms:
                if (span := left.setdefault(arm, task.replicates)).stop == task.replicates.start:
                    left[arm] = range(span.start, task.replicates.stop)
        self._random = random.Random(0)
        self._began = monotonic()

    def check(self, keep_going: bool) -> None:
        """Raise for a mistake; and for a function that never works, unless told to go on."""
        cells: dict[tuple[Role, Role], list[tuple[int, int]]] = {}
        for scenario, arms in self._left.items():
            for arm in arms:
                pair = self.design.scenarios[scenario].role, self.design.arms[arm].role
                cells.setdefault(pair, []).append((scenario, arm))
        failures = {pair: self._seek_success(own) for pair, own in cells.items()}
        never = {m for _, m in cells if all(failures[pair] for pair in cells if pair[1] is m)}
        if all(map(self._has_worked, never)):  # What a failing method would return is unknown.
            self._check_outputs(list(itertools.chain(*cells.values())))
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
        for task in rectangles(scenario, self._left[scenario].items())[:1]:
            methods = [arms for _, arms in self.design.by_method(task.arms)]
            chosen = [self._random.sample(arms, min(size, len(arms))) for arms in methods]
            replicates = task.replicates[: size // max(map(len, chosen))]
            yield Task(scenario, tuple(sorted(itertools.chain(*chosen))), replicates)

    def _run(self, task: Task) -> list[Failure]:
        pieces = list(self.worker.pieces(task))
        self.finished.append((task, pieces))
        for arm in task.arms:
            self._left[task.scenario][arm] = self._left[task.scenario][arm][len(task.replicates) :]
        for piece in pieces:
            self.costs.note(piece.task, piece.cost)
            self.peak_mb = max(self.peak_mb, piece.peak_mb)
        return [failure for piece in pieces for failure in piece.failures.values()]

    def _tries(self, cells: list[tuple[int, int]]) -> Iterator[list[Failure]]:
        """Run cell after cell on its first replicates, for as long as is reasonable."""
        self._random.shuffle(cells)
        began = monotonic()
        for tries, (_, (scenario, arm)) in enumerate(
            itertools.product(range(FIRST_REPLICATES), cells)
        ):
            if tries >= PATIENCE[0] and monotonic() - began > PATIENCE[1]:
                return
            if replicate := self._left[scenario][arm][:1]:
                yield self._run(Task(scenario, (arm,), replicate))

    def _seek_success(self, cells: list[tuple[int, int]]) -> list[Failure]:
        """Try until a run works. Returns the failures if none does."""
        failures: list[Failure] = []
        for failed in self._tries(cells):
            if not failed:
                return []
            failures += failed
        for failure in failures:
            if failure.mistake:
                raise StudyError(failure.traceback)
        return failures

    def _has_worked(self, role: Role) -> bool:
        blocks = (segment.block for segment in self.plan.used)
        return any(
            getattr(block, role.kind) == role.name and block.failed < block.size for block in blocks
        )

    def _check_outputs(self, cells: list[tuple[int, int]]) -> None:
        """Look for a cell that suits each metric, and for misspelt names of outputs."""
        offers = {frozenset(s.block.names).union(self.design.setups.values) for s in self.plan.used}
        offers |= {piece.names for _, pieces in self.finished for piece in pieces}
        tries = self._tries(cells)
        for metric in self.design.metrics:
            while all(map(metric.lacks, offers)):
                best = min(offers, key=lambda n: (len(metric.lacks(n)), -len(n), sorted(n)))
                if nearest(metric.lacks(best)[0], best, CLOSE) or next(tries, None) is None:
                    metric.require(best)
                offers |= {piece.names for piece in self.finished[-1][1]}
        columns = (column for _, pieces in self.finished for p in pieces for column in p.columns)
        estimands = {column.estimand for column in columns if column.estimand is not None}
        check_outputs(self.design.study, frozenset().union(*offers), estimands)
