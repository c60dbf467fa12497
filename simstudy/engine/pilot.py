"""The first few runs: they catch mistakes and measure costs before the real work starts."""

import itertools
import random
from collections.abc import Callable, Iterator
from time import monotonic

from simstudy.engine.packing import Costs
from simstudy.engine.plan import Cell, Plan
from simstudy.engine.pool import Pool
from simstudy.engine.worker import Worker
from simstudy.store.pieces import Failure, Piece
from simstudy.study.checks import check_estimands, check_outputs
from simstudy.study.design import Task, rectangles
from simstudy.study.errors import CLOSE, StudyError, nearest
from simstudy.study.names import STANDARD
from simstudy.study.roles import Role

FIRST_REPLICATES = 10
PATIENCE = 20, 5.0  # A failing method gets at least so many tries, and so many seconds.
FIRST_ROUND = 0.25  # Seconds for a few runs of every scenario.
MOST_RUNS = 4096
KEEP_GOING = "To record the failures and go on, use --keep-going (or keep_going=True)."


class Pilot:
    """Runs a sample of the missing runs. They are real runs, to be stored like any other.

    finished: each piece, in order, with the worker that computed it. `keep` gets each too.
    """

    def __init__(
        self, plan: Plan, pool: Pool, keep: Callable[[Piece], None] = lambda _: None
    ) -> None:
        self.keep = keep
        self.plan, self.design, self.pool = plan, plan.design, pool
        self.finished: list[tuple[Worker, Piece]] = []
        self.costs = Costs(plan.design)
        self._left: dict[int, dict[int, range]] = {}
        for task in plan.missing:  # Each cell's first stretch of missing replicates.
            left = self._left.setdefault(task.scenario, {})
            for arm in task.arms:
                if (span := left.setdefault(arm, task.replicates)).stop == task.replicates.start:
                    left[arm] = range(span.start, task.replicates.stop)

    @property
    def pieces(self) -> list[Piece]:
        """The pieces that hold runs."""
        return [piece for _, piece in self.finished if piece.task.arms]

    def find_mistakes(self, keep_going: bool) -> None:
        """Raise for a mistake; and for a function that never works, unless told to go on."""
        cells: dict[tuple[Role, Role], list[Cell]] = {}
        for scenario, arms in self._left.items():
            for arm in arms:
                pair = self.design.scenarios[scenario].role, self.design.arms[arm].role
                cells.setdefault(pair, []).append((scenario, arm))
        failures = dict(zip(cells, self.pool.each(self._seek_success, cells.values()), strict=True))
        for failure in (f for found in failures.values() for f in found if f.mistake):
            raise StudyError(failure.traceback)
        broken = [role for role in self.design.study.roles if self._never_works(role)]
        if not any(role.kind != "metric" for role in broken):  # Else, some outputs are unknown.
            self._check_outputs(list(itertools.chain(*cells.values())))
        for role in broken * (not keep_going):
            failed = self._failures_of(role)
            raise role.mistake(
                f"failed in all {len(failed)} runs tried, so the study was stopped.\n"
                f"{failed[0].traceback or failed[0].message}\n{KEEP_GOING}"
            )

    def measure(self, share: float, most_seconds: float) -> None:
        """Time ever larger samples of each scenario, for about this share of the whole work."""
        chance, began = random.Random(0), monotonic()
        scenarios = chance.sample(sorted(self._left), len(self._left))
        for size in (8, 64, 512, MOST_RUNS):
            review = 0.0
            for task in (task for s in scenarios for task in self._samples(s, size, chance)):
                if (spent := monotonic() - began) >= review:
                    whole = sum(map(self.costs.of, self.plan.missing))
                    least = FIRST_ROUND if size == 8 else 0
                    if spent >= (budget := min(max(least, share * whole), most_seconds)):
                        return
                    review = min(budget, 2 * spent)
                if self.costs.of(task) < 4 * budget:
                    self._run(self.pool[0], task)

    def _samples(self, scenario: int, size: int, chance: random.Random) -> Iterator[Task]:
        """About this many of the next runs of each method."""
        for task in rectangles(scenario, self._left[scenario].items()):
            methods = [arms for _, arms in self.design.by_method(task.arms)]
            chosen = [chance.sample(arms, min(size, len(arms))) for arms in methods]
            replicates = task.replicates[: size // max(map(len, chosen))]
            arms = [
                a for a in itertools.chain(*chosen) if self._left[scenario][a][:1] == replicates[:1]
            ]
            if arms:
                yield Task(scenario, tuple(sorted(arms)), replicates)

    def _run(self, worker: Worker, task: Task) -> list[Failure]:
        failures: list[Failure] = []
        for piece in worker.pieces(self.design, task, self.plan.reusable(task)):
            self.finished.append((worker, piece))
            self.keep(piece)
            self.costs.note(piece.task, piece.cost)
            failures += itertools.chain(*piece.failures.values())
        for arm in task.arms:
            self._left[task.scenario][arm] = self._left[task.scenario][arm][len(task.replicates) :]
        return failures

    def _tries(self, worker: Worker, cells: list[Cell]) -> Iterator[list[Failure]]:
        """Run cell after cell on its first replicates, for as long as is reasonable."""
        random.Random(0).shuffle(cells)
        began = monotonic()
        for tries, (_, (scenario, arm)) in enumerate(
            itertools.product(range(FIRST_REPLICATES), cells)
        ):
            if tries >= PATIENCE[0] and monotonic() - began > PATIENCE[1]:
                return
            if replicate := self._left[scenario][arm][:1]:
                yield self._run(worker, Task(scenario, (arm,), replicate))

    def _seek_success(self, worker: Worker, cells: list[Cell]) -> list[Failure]:
        """Try until a run works. Returns the failures if none does.

        One more run follows: repeated elsewhere, it shows whether the first has left a trace.
        """
        failures: list[Failure] = []
        for failed in (tries := self._tries(worker, cells)):
            if not failed:
                next(tries, None)
                return []
            failures += failed
        return failures

    def _failures_of(self, role: Role) -> list[Failure]:
        found = (f for piece in self.pieces for own in piece.failures.values() for f in own)
        return [failure for failure in found if failure.culprit == str(role)]

    def _never_works(self, role: Role) -> bool:
        """Whether a function has failed, and has not worked once, now or in the stored runs."""
        if not self._failures_of(role):
            return False
        if role.kind == "metric":
            scored = any(
                role.name in self.plan.current_metrics(s, g.block) for s, _, g in self.plan.used
            )
            return not scored and not any(piece.scored.get(role.name) for piece in self.pieces)
        if any(str(role) in segment.block.functions for *_, segment in self.plan.used):
            return False
        return not any(self._worked_in(piece, role) for piece in self.pieces)

    def _worked_in(self, piece: Piece, role: Role) -> bool:
        arm = self.design.arms[piece.task.arms[0]]
        order = [str(r) for r in (self.design.scenarios[piece.task.scenario].role, *arm.roles)]
        if str(role) not in order:
            return False
        upto = order[: order.index(str(role)) + 1]
        ended = [own[0] for own in piece.failures.values() if own[0].status != "partial"]
        if sum(failure.culprit in upto for failure in ended) == piece.size:
            return False
        answers = [
            v for c, (_, v) in piece.columns.items() if c.source == role.kind and c.name in STANDARD
        ]
        return not answers or any((values == values).any() for values in answers)

    def _check_outputs(self, cells: list[Cell]) -> None:
        """Look for a cell that suits each metric, and for misspelt names of outputs."""
        design = self.design
        offers = self.plan.offers()
        offers |= {piece.names.union(design.setups[piece.task.scenario]) for piece in self.pieces}
        tries = self._tries(self.pool[0], cells)
        for metric in design.metrics:
            while all(map(metric.lacks, offers)):
                best = metric.best_of(offers)
                if nearest(metric.lacks(best)[0], best, CLOSE) or next(tries, None) is None:
                    metric.require(best)
                offers.add(self.pieces[-1].names)
        named: dict[tuple[Role, Role], tuple[set[str | None], set[str | None]]] = {}
        for piece in self.pieces:
            pair = design.scenarios[piece.task.scenario].role, design.arms[piece.task.arms[0]].role
            truths, estimates = named.setdefault(pair, (set(), set()))
            truths.update(c.estimand for c in piece.columns if c.name == "truth")
            estimates.update(
                c.estimand for c in piece.columns if c.name in ("estimate", "lower", "upper")
            )
        for (_, method), (truths, estimates) in named.items():
            check_estimands(method, estimates, truths)
        estimands = {c.estimand for piece in self.pieces for c in piece.columns if c.estimand}
        check_outputs(design.study, frozenset().union(*offers), estimands)
