"""A study's grid, at one seed and number of replicates, with a key for every setting."""

import itertools
import sys
import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.storage import FORMAT
from simstudy.study import levels
from simstudy.study.checks import check_study, factor_kinds
from simstudy.study.code.digest import digest, inspect_role
from simstudy.study.code.packages import platform_versions
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.levels import Level
from simstudy.study.roles import MAX_CELLS, Role, parameters, whole_number
from simstudy.study.setups import Setups
from simstudy.study.study import Study

MAX_RUNS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Setting:
    """A scenario (a generator at its levels) or an arm (a method at its levels and one start).

    The key also covers its code, and finds its stored runs.
    """

    role: Role
    levels: dict[str, Level]
    start: int
    key: str

    @property
    def label(self) -> str:
        """Its name and levels, as text."""
        return f"{self.role.name}({levels.label(self.levels)})"

    @cached_property
    def stream(self) -> str:
        """What seeds it: its label, less the factors whose levels share random numbers."""
        share = self.role.options.share
        shared = self.levels if share is True else share or ()
        own = {name: level for name, level in self.levels.items() if name not in shared}
        return f"{self.role.name}({levels.label(own)})"


class Task(NamedTuple):
    """A rectangle of runs, arm after arm. Scenarios and arms are given by their places."""

    scenario: int
    arms: tuple[int, ...]
    replicates: range

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.arms) * len(self.replicates)


def rectangles(scenario: int, wanted: Collection[tuple[int, range]]) -> list[Task]:
    """Tasks in order of replicates, each with all the arms that want them: data are made once."""
    arms: dict[range, list[int]] = {}
    for arm, replicates in wanted:
        if replicates:
            arms.setdefault(replicates, []).append(arm)
    tasks = []
    for first, stop in itertools.pairwise(sorted({end for r in arms for end in (r.start, r.stop)})):
        if group := sorted(arm for span in arms if first in span for arm in arms[span]):
            tasks.append(Task(scenario, tuple(group), range(first, stop)))
    return tasks


class Design:
    """All the runs of a study. Settings are sorted, so the order of the study file is nothing.

    `salts` are the part of each function's key that another process might not arrive at: the
    exact state of its objects, or a new random token for code without source. A job is given them.
    """

    def __init__(
        self,
        study: Study,
        out: Path,
        seed: int | None = None,
        replicates: int | None = None,
        salts: dict[str, str] | None = None,
    ) -> None:
        self.study, self.out = study, out
        self.seed = study.seed if seed is None else whole_number("seed", seed, least=0)
        count = study.replicates if replicates is None else replicates
        self.replicates = whole_number("replicates", count, least=1)
        self.results = out / "results" / study.name
        self.figures = out / "figures" / study.name
        self.generators, self.methods, self.metrics = (
            sorted(study.all(kind), key=lambda role: role.name)
            for kind in ("generator", "method", "metric")
        )
        self.taken = {*factor_kinds(study), *(metric.name for metric in self.metrics)}
        check_study(study)
        self._check_size()
        self.code = {role: inspect_role(role) for role in study.roles if role.kind != "figure"}
        self.salts = salts or {str(r): c.objects or uuid.uuid4().hex for r, c in self.code.items()}

    def _check_size(self) -> None:
        scenarios = sum(len(role.settings) for role in self.generators)
        arms = sum(len(role.settings) * role.options.starts for role in self.methods)
        if scenarios * arms > MAX_CELLS:
            raise StudyError(
                f"The grid has {scenarios * arms:,} cells ({scenarios:,} generator settings by "
                f"{arms:,} method settings and starts); the limit is {MAX_CELLS:,}."
            )
        if (runs := scenarios * arms * self.replicates) > MAX_RUNS:
            raise StudyError(f"The study has {runs:,} runs; the limit is {MAX_RUNS:,}.")

    @cached_property
    def setups(self) -> Setups:
        """The setup outputs, computed now unless they are stored."""
        setups = Setups(self.study, self.seed, self.results / "setup", self.taken, self.record())
        setups.run(self._own_causes)
        return setups

    def _own_causes(self, role: Role) -> dict[str, str]:
        code, options = self.code[role], role.options
        return {
            "code": digest(code.digest, bool(options.batch), options.keep, options.share),
            "objects": self.salts[str(role)],
            "packages": digest(code.packages, sys.version_info[:2], FORMAT),
        }

    @cached_property
    def causes(self) -> dict[Role, dict[str, str]]:
        """For each function, separate digests of the things that can change its numbers."""
        causes = {}
        for role in (*self.generators, *self.methods, *self.metrics):
            setups = self.setups.keys_for(role)
            if role.kind == "generator" and "truth" in self.setups.keys:
                setups.append(self.setups.keys["truth"])
            causes[role] = self._own_causes(role) | {"setup": digest(setups)}
        return causes

    @cached_property
    def scenarios(self) -> list[Setting]:
        """Every generator setting that its condition allows."""
        found = [s for s in self._settings(self.generators) if _allows(s, s.levels)]
        for role in self.generators:
            for names in {frozenset(s.levels) for s in found if s.role is role}:
                role.require({"rng", "replicate", *names, *self.setups.values})
        return found

    @cached_property
    def arms(self) -> list[Setting]:
        """Every method setting and start."""
        return list(self._settings(self.methods))

    def _settings(self, roles: list[Role]) -> Iterator[Setting]:
        for role in roles:
            causes, names = digest(self.causes[role], self.seed), sorted(role.factors)
            ordered = sorted(
                role.settings, key=lambda s: [levels.rank(s[n]) if n in s else (-1,) for n in names]
            )
            for setting, start in itertools.product(ordered, range(role.options.starts)):
                # 1 and 1.0 draw the same numbers, but a function may treat them differently.
                key = digest(causes, role.name, repr(sorted(setting.items())), start)
                yield Setting(role, setting, start, key)

    @cached_property
    def grid(self) -> list[tuple[int, ...]]:
        """For each scenario, the arms that run on it."""
        grid = [tuple(range(len(self.arms)))] * len(self.scenarios)
        if any(role.options.where for role in self.methods):
            for s, scenario in enumerate(self.scenarios):
                known = scenario.levels | {"generator": scenario.role.name}
                grid[s] = tuple(
                    a for a in grid[s] if _allows(self.arms[a], known | self.arms[a].levels)
                )
        if not any(grid):
            raise StudyError("The study's conditions (where=...) exclude every cell.")
        return grid

    @cached_property
    def key(self) -> str:
        """A digest of all that decides which runs there are, and their numbers."""
        keys = [[setting.key for setting in settings] for settings in (self.scenarios, self.arms)]
        metrics = {role.name: self.causes[role] for role in self.metrics}
        cells = self.grid if any(role.options.where for role in self.methods) else None
        return digest(keys, cells, metrics, self.replicates, self.study.timeout)

    def by_method(self, arms: tuple[int, ...]) -> Iterator[tuple[Role, tuple[int, ...]]]:
        """Sorted arms, split by their method."""
        for role, group in itertools.groupby(arms, lambda arm: self.arms[arm].role):
            yield role, tuple(group)

    def metrics_for(self, names: Collection[str]) -> dict[str, str]:
        """Digests of the metrics that can be computed from these names and the setup outputs."""
        available = {*names, *self.setups.values}
        return {m.name: self._metric_keys[m] for m in self.metrics if not m.lacks(available)}

    @cached_property
    def _metric_keys(self) -> dict[Role, str]:
        return {role: digest(self.causes[role]) for role in self.metrics}

    def data_stream(self, scenario: Setting) -> tuple[Any, ...]:
        """The coordinates of a scenario's data."""
        return self.seed, "data", scenario.stream

    def run_stream(self, role: Role, scenario: Setting, arm: Setting) -> tuple[Any, ...]:
        """The coordinates of a method's or metric's draws."""
        return self.seed, role.kind, role.name, scenario.stream, arm.stream, arm.start

    def record(self) -> dict[str, Any]:
        """What every stored file says of itself."""
        packages = dict(platform_versions())
        for code in self.code.values():
            packages |= code.packages
        return {"format": FORMAT, "seed": self.seed, "packages": dict(sorted(packages.items()))}


def _allows(setting: Setting, known: Mapping[str, Any]) -> bool:
    """Whether the condition holds. It does where the cell lacks a factor that it speaks of."""
    where = setting.role.options.where
    if where is None:
        return True
    wanted = _condition_parameters(where)
    if any(must and name not in known for name, must in wanted.items()):
        return True
    try:
        return bool(where(**{name: known[name] for name in wanted if name in known}))
    except Exception as error:
        raise setting.role.mistake(
            f"has a condition that failed.\n{users_traceback(error)}"
        ) from None


_condition_parameters = lru_cache(maxsize=64)(parameters)
