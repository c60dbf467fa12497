from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.engine import packing
from simstudy.study.design import Task


class Known:
    def __init__(self, costs):
        self.costs = costs

    def of(self, task):
        return self.costs[task.scenario] * task.size


def runs(tasks):
    return Counter((t.scenario, arm, r) for t in tasks for arm in t.arms for r in t.replicates)


shapes = st.tuples(st.integers(1, 8), st.integers(1, 30), st.floats(1e-6, 100))


@given(st.lists(shapes, min_size=1, max_size=6), st.floats(0.01, 600), st.integers(1, 16))
def test_every_run_goes_to_exactly_one_of_a_bounded_number_of_jobs(shapes, seconds, cores):
    tasks = [Task(s, tuple(range(arms)), range(3, 3 + n)) for s, (arms, n, _) in enumerate(shapes)]
    jobs = packing.pack(tasks, Known([cost for *_, cost in shapes]), seconds, cores)
    assert runs(task for job in jobs for task in job.tasks) == runs(tasks)
    assert len(jobs) <= packing.MAX_JOBS


def test_jobs_last_as_long_as_asked_though_some_cells_cost_a_hundred_times_more():
    costs = [1.0 if scenario % 50 == 0 else 0.01 for scenario in range(500)]
    tasks = [Task(scenario, (0, 1), range(1000)) for scenario in range(500)]
    seconds = [job.seconds for job in packing.pack(tasks, Known(costs), 600, 1)]
    assert 550 < min(seconds) <= max(seconds) < 650


@pytest.mark.parametrize(("arms", "replicates"), [(990, 1), (990, 20), (1, 1000)])
def test_jobs_are_even_though_the_cost_of_a_large_task_was_misjudged(arms, replicates):
    tasks = [Task(scenario, tuple(range(arms)), range(replicates)) for scenario in range(2)]
    jobs = packing.pack(tasks, Known([0.005, 0.005]), 60, 2)
    truly = [sum(map(Known([1, 10]).of, job.tasks)) for job in jobs]
    assert len(jobs) % 2 == 0
    assert max(truly) < 1.05 * min(truly)
