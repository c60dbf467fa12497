"""Crossing a study's functions and levels into scenarios and arms, each with its key."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from simstudy.keys import settings
from simstudy.keys.code import Code
from simstudy.study import levels
from simstudy.study.definition import Definition
from simstudy.study.design import MAX_RUNS, Setting, SetupOutput
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.roles import MAX_CELLS, Role, parameters


class Grid:
    """Builds settings from the `outline` of a study. The `study` itself has the conditions."""

    def __init__(
        self,
        study: Definition,
        outline: Definition,
        codes: Mapping[str, Code],
        identities: Mapping[str, str],
        seed: int,
    ) -> None:
        self.outline, self.codes, self.identities, self.seed = outline, codes, identities, seed
        self.written = {str(role): role for role in study.roles}
        self._steps: dict[str, Setting] = {}

    def scenario_levels(self) -> Iterator[tuple[Role, int, dict[str, Any]]]:
        """Each generator setting that its condition allows, with its levels as written."""
        for role in self._sorted("generator"):
            for place in _in_order(role):
                if self._allows(role, given := self.written[str(role)].settings[place]):
                    yield role, place, given

    def scenario(self, role: Role, place: int, setups: Mapping[str, SetupOutput]) -> Setting:
        """A generator's setting, whose key also covers the setup outputs that it takes."""
        role.require({"rng", "replicate", *role.settings[place], *setups})
        return self._setting(role, place, 0, (), settings.setups_key(setups, [role], "truth"))

    def arms(self, makers: Mapping[str, Role]) -> list[Setting]:
        """Every method setting and start. `makers` has the step that returns each name."""
        return [arm for role in self._sorted("method") for arm in self.crossed(role, makers)]

    def crossed(self, role: Role, makers: Mapping[str, Role]) -> Iterator[Setting]:
        """A method's or step's settings, crossed with those of all the steps that it needs."""
        chain = steps_for(role, makers)
        upstream = {step: steps_for(step, makers) for step in chain}
        for place, *places in itertools.product(*map(_in_order, [role, *chain])):
            chosen: dict[Role, Setting] = {}
            for step, own in zip(chain, places, strict=True):
                made = self._setting(step, own, 0, tuple(chosen[s] for s in upstream[step]))
                chosen[step] = self._steps.setdefault(made.key, made)
            for start in range(role.options.starts):
                yield self._setting(role, place, start, tuple(chosen.values()))

    def cells(self, scenarios: Sequence[Setting], arms: Sequence[Setting]) -> list[tuple[int, ...]]:
        """For each scenario, the arms that run on it."""
        grid = [tuple(range(len(arms)))] * len(scenarios)
        if any(r.options.where for r in self.written.values() if r.kind in ("step", "method")):
            for place, scenario in enumerate(scenarios):
                grid[place] = tuple(a for a in grid[place] if self.runs_on(arms[a], scenario))
        if not any(grid):
            raise StudyError("The study's conditions (where=...) exclude every cell.")
        return grid

    def runs_on(self, arm: Setting, scenario: Setting) -> bool:
        """Whether the conditions of an arm's method and steps allow this scenario."""
        known: dict[str, Any] = {"generator": scenario.role.name}
        for part in (scenario, *arm.steps, arm):
            known |= self.written[str(part.role)].settings[part.place]
        return all(self._allows(role, known) for role in arm.roles)

    def check_size(self, replicates: int, makers: Mapping[str, Role]) -> None:
        """Refuse a grid past the limits, before any of it is built."""
        scenarios, arms = sum(len(role.settings) for role in self._sorted("generator")), 0
        for role in self._sorted("method"):
            count = role.options.starts
            for part in (role, *steps_for(role, makers)):
                count *= len(part.settings)
            arms += count
        if scenarios * arms > MAX_CELLS:
            raise StudyError(
                f"The grid has {scenarios * arms:,} cells ({scenarios:,} generator settings by "
                f"{arms:,} method settings and starts); the limit is {MAX_CELLS:,}."
            )
        if (runs := scenarios * arms * replicates) > MAX_RUNS:
            raise StudyError(f"The study has {runs:,} runs; the limit is {MAX_RUNS:,}.")

    def _sorted(self, kind: str) -> list[Role]:
        return sorted(self.outline.all(kind), key=lambda role: role.name)

    def _setting(
        self, role: Role, place: int, start: int, steps: tuple[Setting, ...], setups: str = ""
    ) -> Setting:
        own, name = role.settings[place], str(role)
        more = self.seed, start, [step.key for step in steps], setups
        key = settings.setting_key(name, self.identities[name], self.codes[name], own, *more)
        inherited = {factor: level for step in steps for factor, level in step.levels.items()}
        return Setting(role, place, inherited | own, start, key, steps)

    def _allows(self, role: Role, known: Mapping[str, Any]) -> bool:
        """Whether the condition holds. It does where the cell lacks a factor that it speaks of."""
        where = self.written[str(role)].options.where
        if where is None:
            return True
        wanted = _condition_parameters(where)
        if any(must and name not in known for name, must in wanted.items()):
            return True
        try:
            return bool(where(**{name: known[name] for name in wanted if name in known}))
        except Exception as error:
            raise role.mistake(f"has a condition that failed.\n{users_traceback(error)}") from None


def steps_for(role: Role, makers: Mapping[str, Role]) -> list[Role]:
    """The steps whose outputs a function takes, directly or not, in the order in which they run."""
    chain: list[Role] = []
    direct = {makers[name] for name in role.parameters if name in makers} - {role}
    for step in sorted(direct, key=lambda step: step.name):
        chain += [*steps_for(step, makers), step]
    return list(dict.fromkeys(chain))


def _in_order(role: Role) -> list[int]:
    """The places of a function's settings, sorted by their levels."""
    names = sorted(role.factors)
    ranks = [[levels.rank(s[n]) if n in s else (-1,) for n in names] for s in role.settings]
    return sorted(range(len(ranks)), key=ranks.__getitem__)


_condition_parameters = lru_cache(maxsize=64)(parameters)
