"""A study's grid at one seed and number of replicates, as plain data."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.study import levels
from simstudy.study.checks import factor_kinds, factors, taken_names
from simstudy.study.definition import Definition
from simstudy.study.levels import Level
from simstudy.study.roles import Added, Role

MAX_RUNS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Setting:
    """A function at one combination of levels.

    A generator's setting is called a scenario. A method's setting, at one start, is called an arm.
    `levels` include those of its `steps`, the settings of the steps that it needs, in the order in
    which they run. `place` is its place in `role.settings`. `key` finds its stored runs.
    """

    role: Role
    place: int
    levels: dict[str, Level]
    start: int
    key: str
    steps: tuple[Setting, ...] = ()

    @property
    def label(self) -> str:
        """Its name and levels, as text."""
        return f"{self.role.name}({levels.label(self.levels)})"

    @property
    def roles(self) -> list[Role]:
        """Its steps' functions, and then its own."""
        return [*(step.role for step in self.steps), self.role]

    @cached_property
    def stream(self) -> str:
        """What seeds it: its label, less the factors whose levels share random numbers."""
        shared: set[str] = set()
        for role in self.roles:
            share = role.options.share
            shared.update(role.factors if share is True else share or ())
        own = {name: level for name, level in self.levels.items() if name not in shared}
        return f"{self.role.name}({levels.label(own)})"


class Task(NamedTuple):
    """A rectangle of runs: one scenario, some arms and a range of replicates, arm after arm.

    Scenarios and arms are given by their places in the design. With no arms, it asks for the data.
    """

    scenario: int
    arms: tuple[int, ...]
    replicates: range

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.arms) * len(self.replicates)


def rectangles(scenario: int, wanted: Collection[tuple[int, range]]) -> list[Task]:
    """Cover the replicates that each arm wants with tasks that make each data set only once."""
    arms: dict[range, list[int]] = {}
    for arm, replicates in wanted:
        if replicates:
            arms.setdefault(replicates, []).append(arm)
    edges = sorted({end for span in arms for end in (span.start, span.stop)})
    waiting = sorted(arms, key=lambda span: -span.start)
    tasks, active = [], list[range]()
    for first, stop in itertools.pairwise(edges):
        while waiting and waiting[-1].start == first:
            active.append(waiting.pop())
        active = [span for span in active if span.stop > first]
        if group := sorted(arm for span in active for arm in arms[span]):
            tasks.append(Task(scenario, tuple(group), range(first, stop)))
    return tasks


class SetupOutput(NamedTuple):
    """One output of a setup: a digest of its content, and the folder in which it is stored."""

    digest: str
    folder: Path


@dataclass(eq=False)
class Design:
    """All the runs of a study, with the keys that find them in the store.

    Settings are sorted, so reordering the study file changes no result.

    study: the definition, without the user's code.
    grid: for each scenario, the arms that run on it.
    setups: for each scenario, the setup outputs by name.
    keys: for each function, separate digests of its `code`, its `packages` and the last `digits`
        of its data. Functions are named as in "method 'mean'".
    packages: the versions of all that the functions import.
    description: what the report says of the study's functions.
    machine: the kind of processor on which the keys were made.
    added: the settings that `solve` has added to the study's own.
    step_outputs: the names that the steps return.
    """

    study: Definition
    out: Path
    seed: int
    replicates: int
    scenarios: list[Setting]
    arms: list[Setting]
    grid: list[tuple[int, ...]]
    setups: list[dict[str, SetupOutput]]
    keys: dict[str, dict[str, str]]
    packages: dict[str, str]
    description: dict[str, Any]
    machine: str
    added: Added = field(default_factory=dict)
    step_outputs: frozenset[str] = frozenset()

    @property
    def results(self) -> Path:
        """The folder of the tables and the chunks."""
        return self.out / "results" / self.study.name

    @property
    def figures(self) -> Path:
        """The folder of the figures and the report."""
        return self.out / "figures" / self.study.name

    @property
    def size(self) -> int:
        """The number of runs."""
        return sum(map(len, self.grid)) * self.replicates

    @cached_property
    def metrics(self) -> list[Role]:
        """The metrics, sorted by name."""
        return sorted(self.study.all("metric"), key=lambda role: role.name)

    @cached_property
    def taken(self) -> set[str]:
        """The names that no output may have."""
        return taken_names(self.study)

    @cached_property
    def data_columns(self) -> list[str]:
        """The columns that tell scenarios apart."""
        return ["generator", *factors(self.study, "generator")]

    @cached_property
    def method_columns(self) -> list[str]:
        """The columns that tell methods and their settings apart."""
        used = {name for arm in self.arms for name in arm.levels}
        return ["method", *(n for n in factors(self.study, "step", "method") if n in used)]

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The column type of every factor."""
        return factor_kinds(self.study)

    def row(self, setting: Setting) -> dict[str, Any]:
        """A scenario or an arm as it stands in the tables, with None for the factors it lacks."""
        name, *rest = self.data_columns if setting.role.kind == "generator" else self.method_columns
        given = {n: levels.stored(level, self.kinds[n]) for n, level in setting.levels.items()}
        return {name: setting.role.name} | {factor: given.get(factor) for factor in rest}

    @cached_property
    def reference(self) -> dict[str, Any] | None:
        """The setting that the others are compared with: the first that fits the study's wish."""
        wish = self.study.reference or {}
        named = wish if isinstance(wish, Mapping) else {"method": wish}
        wanted = {n: levels.stored(v, self.kinds.get(n, "text")) for n, v in named.items()}
        rows = (self.row(self.arms[arm]) for arm in set(itertools.chain(*set(self.grid))))
        fitting = [row for row in rows if wanted.items() <= row.items()]
        return min(fitting, key=lambda row: list(map(levels.rank, row.values())), default=wanted)

    def by_method(self, arms: tuple[int, ...]) -> Iterator[tuple[Role, tuple[int, ...]]]:
        """Sorted arms, split by their method."""
        for role, group in itertools.groupby(arms, lambda arm: self.arms[arm].role):
            yield role, tuple(group)

    def metrics_for(self, scenario: int, names: Collection[str]) -> list[Role]:
        """The metrics that can be computed from these names and the scenario's setup outputs."""
        available = {*names, *self.setups[scenario]}
        return [metric for metric in self.metrics if not metric.lacks(available)]

    def data_stream(self, scenario: Setting) -> tuple[Any, ...]:
        """The coordinates of a scenario's data."""
        return self.seed, "data", scenario.stream

    def run_stream(self, role: Role, scenario: Setting, setting: Setting) -> tuple[Any, ...]:
        """The coordinates of the draws of a step, a method or a metric."""
        return self.seed, role.kind, role.name, scenario.stream, setting.stream, setting.start
