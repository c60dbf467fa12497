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


def pack(
    tasks: list[Task], costs: Costs, seconds: float, cores: int, least: float = 1.0
) -> list[Job]:
    """Jobs of about equal length: from `least` to `seconds` each, in whole rounds of the cores."""
    whole = sum(map(costs.of, tasks))
    rounds = math.ceil(whole / seconds / cores)
    count = max(1, min(MAX_JOBS, rounds * cores, math.ceil(whole / min(seconds, least))))
    jobs, parts = [Job() for _ in range(count)], []
    for task in tasks:
        share = costs.of(task) / whole if count > 1 else 0
        # Every job gets its share of a large task, which is fair even if the cost was misjudged.
        if share > 1 / 64 and (shares := _equal_shares(task, count)):
            for job, own in zip(sorted(jobs, reverse=True), shares, strict=True):
                job.seconds += costs.of(own)
                job.tasks += split(own, 1)
        else:
            parts += [(costs.of(part), part) for part in split(task, math.ceil(2 * count * share))]
    # Cells that were not timed tie. Shuffled, the costly ones among them land in different jobs.
    random.Random(0).shuffle(parts)
    heapq.heapify(jobs)
    for cost, part in sorted(parts, key=lambda pair: -pair[0]):
        shortest = heapq.heappop(jobs)
        shortest.seconds += cost
        shortest.tasks.append(part)
        heapq.heappush(jobs, shortest)
    return sorted((job for job in jobs if job.tasks), reverse=True)


def _equal_shares(task: Task, count: int) -> list[Task]:
    """`count` parts that are alike, the smallest first; none if the task is too small for that."""
    replicates, arms = task.replicates, list(task.arms)
    if len(replicates) >= 4 * count:
        shares = [task._replace(replicates=replicates[s]) for s in _slices(len(replicates), count)]
    elif len(replicates) < count <= len(arms) / 16:
        random.Random(0).shuffle(arms)
        shares = [task._replace(arms=tuple(sorted(arms[i::count]))) for i in range(count)]
    else:
        return []
    return sorted(shares, key=lambda share: share.size)


def split(task: Task, count: int) -> Iterator[Task]:
    """About `count` parts, or more if they would be large. Replicates are cut before arms."""
    count = max(1, count, math.ceil(task.size / TASK_RUNS))
    across = min(count, len(task.replicates))
    for replicates in _slices(len(task.replicates), across):
        for arms in _slices(len(task.arms), min(len(task.arms), round(count / across))):
            yield Task(task.scenario, task.arms[arms], task.replicates[replicates])


def _slices(length: int, count: int) -> Iterator[slice]:
    return (slice(length * i // count, length * (i + 1) // count) for i in range(count))
