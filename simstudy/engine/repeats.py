"""The pilot's tests that runs repeat, and that replicates and starts do not.

Some of the pilot's runs are repeated singly, in another process and in another order. Data sets
and starts that should differ are compared with each other.
"""

import itertools
import random
from collections.abc import Mapping
from time import monotonic

from simstudy.engine import comparing
from simstudy.engine.comparing import Difference, Run
from simstudy.engine.pilot import Pilot
from simstudy.engine.worker import Worker
from simstudy.keys import inputs
from simstudy.keys.code import Code
from simstudy.keys.values import fingerprint
from simstudy.store.pieces import Piece, Traced
from simstudy.study.design import Task
from simstudy.study.errors import StudyError
from simstudy.study.roles import Role

MOST_REPLICATES = 8
SECONDS = 0.25  # For each test, beyond the one case that every function gets.


class Repeats:
    """Each `require_` method raises the mistake that it finds."""

    def __init__(self, pilot: Pilot, codes: Mapping[str, Code]) -> None:
        self.pilot, self.pool, self.design, self.codes = pilot, pilot.pool, pilot.design, codes
        self.fitted = [piece for piece in pilot.pieces if piece.origin is None]

    def require_all(self) -> None:
        """Run every test."""
        self.require_sound_data()
        self.require_same_results()
        self.require_varied_steps()
        self.require_different_starts()

    def require_same_results(self) -> None:
        """Repeat the last run of each method on each generator, and then as many as fit."""
        design = self.design
        latest: dict[tuple[Role, Role], tuple[Worker, Piece, Run]] = {}
        for worker, piece in self.pilot.finished:
            scenario, last = piece.task.scenario, piece.task.replicates[-1]
            for arm in piece.task.arms:
                pair = design.scenarios[scenario].role, design.arms[arm].role
                if pair not in latest or len(piece.failures) < piece.size:
                    latest[pair] = worker, piece, Run(scenario, arm, last)
        queues: dict[Worker, list[tuple[Piece, Run]]] = {}
        for worker, piece, run in reversed(latest.values()):
            queues.setdefault(self.pool.other_than(worker), []).append((piece, run))

        def repeat_all(_free: Worker, other: Worker) -> None:
            for piece, run in queues[other]:
                for _ in range(2 if len(self.pilot.pieces) == piece.size == 1 else 1):
                    self._repeat(other, piece, run.task)  # Twice if no call came before it.

        self.pool.each(repeat_all, queues)
        deadline = monotonic() + SECONDS
        finished = [(worker, piece) for worker, piece in self.pilot.finished if piece.task.arms]
        for worker, piece in random.Random(0).sample(finished, len(finished)):
            task = piece.task._replace(replicates=piece.task.replicates[-MOST_REPLICATES:])
            if monotonic() + piece.cost * task.size < deadline:
                self._repeat(self.pool.other_than(worker), piece, task)

    def _repeat(self, worker: Worker, piece: Piece, task: Task) -> None:
        """Compute some of a piece's runs again."""
        reusable = self.pilot.plan.reusable(task)
        for again in list(worker.pieces(self.design, task, reusable)):
            for arm, replicate in itertools.product(again.task.arms, again.task.replicates):
                run = Run(task.scenario, arm, replicate)
                then, now = (comparing.outputs_of(p.columns, run.row_in(p)) for p in (piece, again))
                if not (comparing.had_mishap(then) or comparing.had_mishap(now)):
                    for found in comparing.differences(self.design, run, then, now, piece.scored):
                        self._blame(run, found)

    def _blame(self, run: Run, found: Difference) -> None:
        """The stored value that differs may only pass on what an earlier function gave."""
        design = self.design
        self._require_steady_inputs()
        first, second = (
            comparing.compute(self.pool[n], design, run, traced=True).trace for n in (0, 1)
        )
        for role in (design.scenarios[run.scenario].role, *design.arms[run.arm].roles):
            calls = [trace.get(str(role), {}).get(0) for trace in (first, second)]
            for name in _differing(*calls) if role is not found.role else ():
                if not comparing.may_vary(design, run, role, name):
                    raise role.unrepeatable(name)
            if role is found.role:
                break
        raise found.role.unrepeatable(found.name.partition("[")[0], f" ({found.values()})")

    def _require_steady_inputs(self) -> None:
        """A function is not to blame for a file that someone has just edited."""
        for name, state in self.pool.noticed().of(self.codes).items():
            if state == inputs.CHANGED:
                raise StudyError(
                    f"During the run, {inputs.in_words(name)} changed. Run the same command again."
                )

    def require_sound_data(self) -> None:
        """A replicate's data must be the same each time, and not the same as the next one's."""
        by_generator: dict[Role, list[int]] = {}
        wanted = {piece.task.scenario for piece in self.fitted}
        for place in sorted({task.scenario for task in self.pilot.plan.missing}):
            by_generator.setdefault(self.design.scenarios[place].role, []).append(place)
        for generator, places in by_generator.items():
            if wanted.isdisjoint(places):
                continue
            deadline, constant = monotonic() + SECONDS / len(by_generator), []
            for place in random.Random(0).sample(places, len(places)):
                constant.append(self._is_constant(generator, place))
                if monotonic() > deadline:
                    break
            if all(constant):
                _refuse_equal_data(generator, "It draws nothing from `rng`")

    def _is_constant(self, generator: Role, place: int) -> bool:
        """Whether a scenario's data sets are equal, and hold more than a few given numbers."""
        count = min(2, self.design.replicates)
        calls = self._data(self.pool[0], place, range(count))
        again = self._data(self.pool[1], place, range(count - 1, count))
        for name in _differing(calls[-1], again[0]):
            if not generator.options.may_vary(name):
                self._require_steady_inputs()
                raise generator.unrepeatable(name)
        first, second = calls[0], calls[-1]
        if count < 2 or not (first and second) or generator.options.fixed:
            return False
        if not _are_equal(generator, first, second):
            return False
        if first.left and first.left == second.left:
            _refuse_equal_data(generator, "It calls np.random.seed, random.seed or set.seed")
        # Data that were drawn may be equal by chance, as when an event is rare.
        by_chance = _drew(first, second) or "replicate" in generator.parameters
        if self.codes[str(generator)].seeds and (first.is_continuous or not by_chance):
            _refuse_equal_data(generator, "It seems to use a fixed seed")
        return first.has_arrays and not by_chance

    def _data(self, worker: Worker, place: int, replicates: range) -> list[Traced | None]:
        pieces = list(worker.pieces(self.design, Task(place, (), replicates), traced=True))
        return [next(iter(p.trace.values())).get(row) for p in pieces for row in range(p.size)]

    def require_varied_steps(self) -> None:
        """A seed in a step must not give every replicate the same data."""
        design = self.design
        tasks = (piece.task for piece in self.fitted if design.replicates > 1)
        cells = {
            s.role: (t.scenario, t.arms[0]) for t in tasks for s in design.arms[t.arms[0]].steps
        }
        for step, cell in cells.items():
            if (
                self.codes[str(step)].seeds
                and not step.options.fixed
                and self._is_fixed(step, *cell)
            ):
                _refuse_equal_data(step, "It seems to use a fixed seed")

    def _is_fixed(self, step: Role, scenario: int, arm: int) -> bool:
        """Whether a step reseeds a global generator, or else makes two replicates' runs equal."""
        runs = (Run(scenario, arm, replicate) for replicate in (0, 1))
        traces = [comparing.compute(self.pool[0], self.design, r, traced=True).trace for r in runs]
        method = self.design.arms[arm].role
        first, second, *results = (t.get(str(r), {}).get(0) for r in (step, method) for t in traces)
        if not (first and second and _are_equal(step, first, second)):
            return False
        if first.left and first.left == second.left:
            return True
        made = {
            name for own in traces[0].values() for call in own.values() for name in call.outputs
        }
        # What is drawn or computed from data, such as a choice of variables, may agree by chance.
        by_chance = _drew(first, second) or not step.parameters.keys().isdisjoint(
            {"replicate", *made}
        )
        same_runs = results[0] and results[1] and _are_equal(method, results[0], results[1])
        return bool(same_runs) and (first.is_continuous or not by_chance)

    def require_different_starts(self) -> None:
        """A seed in a method must not make its starts all the same."""
        design = self.design
        for method in dict.fromkeys(design.arms[piece.task.arms[0]].role for piece in self.fitted):
            seeded = self.codes[str(method)].seeds and "start" not in method.parameters
            if method.options.starts < 2 or not seeded:
                continue
            cells = [
                (scenario, arm)
                for scenario, arms in enumerate(design.grid)
                for arm in arms
                if design.arms[arm].role is method and design.arms[arm].start == 0
            ]
            tried = dict.fromkeys([cells[-1], cells[len(cells) // 2], cells[0]])
            if all(self._starts_are_equal(method, *cell) for cell in tried):
                raise method.mistake(
                    f"gives the same result for all its {method.options.starts} starts, because of "
                    "a fixed seed. Draw from `rng`; for an estimator, leave random_state unset."
                )

    def _starts_are_equal(self, method: Role, scenario: int, arm: int) -> bool:
        runs = (Run(scenario, place, 0) for place in (arm, arm + 1))
        pieces = (comparing.compute(self.pool[0], self.design, run, traced=True) for run in runs)
        first, second = (piece.trace.get(str(method), {}).get(0) for piece in pieces)
        if not (first and second and _are_equal(method, first, second)):
            return False
        return bool(first.left and first.left == second.left) or not _drew(first, second)


def _refuse_equal_data(role: Role, cause: str) -> None:
    raise role.mistake(
        "gives the same data in every replicate, so every Monte Carlo error would be 0. "
        f"{cause}: take the argument `rng`, and draw from that. If the data are meant to be "
        "fixed, say options=Options(fixed=True)."
    )


def _differing(first: Traced | None, second: Traced | None) -> list[str]:
    """The outputs that differ between two calls. An object may hold an address, and is skipped."""
    if first is None or second is None:
        return []
    pairs = ((name, found, second.outputs.get(name)) for name, found in first.outputs.items())
    return [name for name, one, other in pairs if one.plain and one != other]


def _are_equal(role: Role, first: Traced, second: Traced) -> bool:
    # An output may just hand on the replicate's number.
    counting = (fingerprint(0), fingerprint(1)) if "replicate" in role.parameters else None
    names = [
        name
        for name, found in first.outputs.items()
        if not role.options.may_vary(name) and (found, second.outputs.get(name)) != counting
    ]
    return bool(names) and all(first.outputs[name] == second.outputs.get(name) for name in names)


def _drew(*calls: Traced) -> bool:
    return any(call.drew or call.left for call in calls)
