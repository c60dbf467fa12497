"""Sharing runs out to jobs by their measured cost. Cost never decides a number."""

import heapq
import math
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from simstudy.study.design import Design, Task

MAX_JOBS = 400
TASK_RUNS = 250_000
WORTH_A_PROCESS = 1.0  # Seconds.


class Costs:
    """Seconds a run: as measured in that cell, else the mean of its arm, else of its method."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._measured: dict[int, dict[int, float]] = {}
        self._usual: list[float] | None = None

    def note(self, task: Task, cost: float) -> None:
        """Take a measurement, in place of any before it: first calls are slow."""
        for arm in task.arms:
            self._measured.setdefault(arm, {})[task.scenario] = cost
        self._usual = None

    def of(self, task: Task) -> float:
        """The seconds that a task should take."""
        usual = self._usual = self._usual or self._means()
        each = (self._measured.get(arm, {}).get(task.scenario, usual[arm]) for arm in task.arms)
        return sum(each) * len(task.replicates)

    def _means(self) -> list[float]:
        of_arm = {arm: statistics.fmean(costs.values()) for arm, costs in self._measured.items()}
        usual = []
        for _, arms in self.design.by_method(tuple(range(len(self.design.arms)))):
            of_method = statistics.fmean([of_arm[arm] for arm in arms if arm in of_arm] or [0.0])
            usual += [of_arm.get(arm, of_method) for arm in arms]
        return usual


@dataclass(order=True)
class Job:
    """Tasks for one process, and the seconds that they should take."""

    seconds: float = 0.0
    tasks: list[Task] = field(default_factory=list, compare=False)


def pack(tasks: list[Task], costs: Costs, seconds: float, cores: int) -> list[Job]:
    """Jobs of about equal length: near `seconds` each, but enough to keep the cores busy."""
    whole = sum(map(costs.of, tasks))
    to_share = min(2 * cores, math.ceil(whole / WORTH_A_PROCESS)) if cores > 1 else 1
    jobs = [Job() for _ in range(min(MAX_JOBS, max(1, to_share, math.ceil(whole / seconds))))]
    parts = [
        (costs.of(part), part)
        for task in tasks
        for part in split(
            task, math.ceil(2 * len(jobs) * costs.of(task) / whole) if jobs[1:] else 1
        )
    ]
    # Cells that were not timed tie. Shuffled, the costly ones among them land in different jobs.
    random.Random(0).shuffle(parts)
    for cost, part in sorted(parts, key=lambda pair: -pair[0]):
        shortest = heapq.heappop(jobs)
        shortest.seconds += cost
        shortest.tasks.append(part)
        heapq.heappush(jobs, shortest)
    return sorted((job for job in jobs if job.tasks), reverse=True)


def split(task: Task, count: int) -> Iterator[Task]:
    """About `count` parts, or more if they would be large. Replicates are cut before arms."""
    count = max(1, count, math.ceil(task.size / TASK_RUNS))
    across = min(count, len(task.replicates))
    for replicates in _slices(len(task.replicates), across):
        for arms in _slices(len(task.arms), min(len(task.arms), round(count / across))):
            yield Task(task.scenario, task.arms[arms], task.replicates[replicates])


def _slices(length: int, count: int) -> Iterator[slice]:
    return (slice(length * i // count, length * (i + 1) // count) for i in range(count))
