"""A user's function in its role: setup, generator, step, method, metric and so on."""

import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

from simstudy.study.errors import CLOSE, StudyError, nearest, suggest
from simstudy.study.levels import Level, as_level, identity, label, plain
from simstudy.study.names import NOT_FOR_FACTORS

MAX_CELLS = 1_000_000
DEFAULT_BATCH = 10_000
# Settings beyond a study's own, by function: the place of a declared one, and levels to change.
Added = Mapping[str, Sequence[tuple[int, dict[str, Level]]]]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every setting of a study's function that is not a factor.

    Parameters
    ----------
    starts : int, default 1
        How often a method is repeated on each data set, each time with another `rng`.
    batch : bool or int, default False
        True, or the most runs in one call. Every argument then arrives as a list with an entry
        for each run, and every output is a sequence of that length.
    keep : sequence of str
        Outputs to store although they are not scalars. Later metrics, and the methods that
        follow a step, then use them without computing them again.
    where : callable, optional
        A function of factors, wired by name. Only the cells where it is true are run.
    share : bool or sequence of str
        The factors whose levels use the same random numbers; True for all.
    files : sequence of str
        Files, folders or patterns that the function reads, from the study file's folder.
        Needed only for those that simstudy cannot notice by itself.
    varies : bool or sequence of str
        The outputs that are not expected to repeat, such as a timing; True for all.
    fixed : bool, default False
        Whether a generator or step gives the same data in every replicate on purpose.

    Examples
    --------
    >>> Options(starts=10, keep=["residuals"], where=lambda n, p: p < n).starts
    10
    """

    starts: int = 1
    batch: bool | int = False
    keep: Sequence[str] = ()
    where: Callable[..., bool] | None = None
    share: bool | Sequence[str] = ()
    files: Sequence[str] = ()
    varies: bool | Sequence[str] = ()
    fixed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "starts", whole_number("starts", self.starts, least=1))
        if not isinstance(self.batch, bool):
            whole_number("batch", self.batch, least=1)
        if self.where is not None and not callable(self.where):
            raise StudyError("where must be a function, such as lambda n, p: p < n")
        for name in ("keep", "share", "files", "varies"):
            value = getattr(self, name) or ()
            if value is not True or name in ("keep", "files"):
                names = [value] if isinstance(value, str | PurePath) else value
                if not isinstance(names, Iterable):
                    raise StudyError(f"{name} must be a list of names, not {value!r}")
                object.__setattr__(self, name, tuple(sorted(map(str, names))))

    def may_vary(self, output: str) -> bool:
        """Whether `varies` covers this output."""
        return self.varies if isinstance(self.varies, bool) else output in self.varies

    @property
    def batch_size(self) -> int:
        """The most runs in one call."""
        return DEFAULT_BATCH if self.batch is True else max(1, self.batch)


_OPTIONS_OF = {
    "setup": {"files", "varies"},
    "generator": {"files", "varies", "batch", "keep", "where", "share", "fixed"},
    "step": {"files", "varies", "batch", "keep", "where", "share", "fixed"},
    "method": {"files", "varies", "batch", "keep", "where", "share", "starts"},
    "metric": {"files", "varies", "batch"},
}


def whole_number(name: str, value: Any, least: int) -> int:
    """The value as an int, if it is a whole number in range."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and math.isfinite(value) and value == int(value) and value >= least):
        raise StudyError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """The arguments that can be wired by name, and whether each is required."""
    return {
        name: parameter.default is parameter.empty
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


@dataclass(eq=False)
class Role:
    """A function, where it was declared, and the settings at which it runs."""

    kind: str
    name: str
    function: Callable[..., Any]
    file: str
    line: int
    options: Options = field(default_factory=Options)
    settings: list[dict[str, Level]] = field(default_factory=lambda: [{}])

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    def outline(self) -> Role:
        """A copy without the user's code, for a process that must not load any."""
        settings = [{name: plain(level) for name, level in s.items()} for s in self.settings]
        options = replace(self.options, where=None)
        copy = replace(self, function=_not_loaded, options=options, settings=settings)
        copy.parameters = self.parameters
        return copy

    def extended(self, added: Added) -> Role:
        """The function with its added settings after the declared ones."""
        more = [self.settings[place] | changed for place, changed in added.get(str(self), ())]
        return replace(self, settings=[*self.settings, *more]) if more else self

    def mistake(self, text: str) -> StudyError:
        """An error that begins with the function's place and name."""
        return StudyError(f"{self.file}, line {self.line}: {self} {text}")

    @cached_property
    def factors(self) -> dict[str, list[Level]]:
        """Each factor's levels, in the order declared."""
        found: dict[str, dict[str, Level]] = {}
        for setting in self.settings:
            for name, level in setting.items():
                found.setdefault(name, {}).setdefault(identity(level), level)
        return {name: list(levels.values()) for name, levels in found.items()}

    @cached_property
    def parameters(self) -> dict[str, bool]:
        """Its arguments, and whether each is required. `**keywords` takes its own factors."""
        kinds = {p.kind for p in inspect.signature(self.function).parameters.values()}
        extra = self.factors if inspect.Parameter.VAR_KEYWORD in kinds else ()
        return dict.fromkeys(extra, False) | parameters(self.function)

    def lacks(self, available: Collection[str]) -> list[str]:
        """The required arguments that are not among these names."""
        return [name for name, must in self.parameters.items() if must and name not in available]

    def best_of(self, offers: Iterable[frozenset[str]]) -> frozenset[str]:
        """The set of names that comes nearest to supplying its arguments."""
        return min(offers, key=lambda names: (len(self.lacks(names)), -len(names), sorted(names)))

    def unsupplied(self, name: str, available: Collection[str], hint: str = "") -> StudyError:
        """The mistake of taking an argument that is not among these names."""
        return self.mistake(
            f"takes {name!r}, which nothing supplies. {suggest(name, available)}{hint}"
        )

    def unrepeatable(self, output: str, values: str = "") -> StudyError:
        """The mistake of giving another output when it is called again in the same way."""
        batch = "\n  - a result that depends on which other runs are in its batch;"
        return self.mistake(
            f"gave another {output!r} when the same run was repeated{values}, so its numbers "
            "could not be reproduced. The study was stopped. The likely causes:\n"
            "  - an unseeded generator, such as np.random.default_rng(): draw from `rng`;\n"
            "  - a stream of its own in a library, in numba or in a child process: seed it from "
            f"`rng`;{batch if self.options.batch else ''}\n"
            "  - state that outlives a call, such as a top-level array that is shuffled in place.\n"
            f"If it is meant to vary, as a timing is, say options=Options(varies=[{output!r}])."
        )

    def require(self, available: Collection[str]) -> None:
        """Raise unless these names supply every required argument."""
        for name in self.lacks(available):
            raise self.unsupplied(name, available)

    def cross(self, factors: Mapping[str, Any], scenarios: Any) -> None:
        """Set the settings to every combination of one scenario and one level a factor."""
        try:
            rows = _scenarios(scenarios, factors)
            crossed = {name: _levels(name, levels) for name, levels in factors.items()}
        except StudyError as error:
            raise self.mistake(f"has a bad factor: {error}.") from None
        size = len(rows) * math.prod(map(len, crossed.values()))
        if size > MAX_CELLS:
            raise self.mistake(f"has {size:,} settings; the limit is {MAX_CELLS:,}.")
        self.settings = [
            row | dict(zip(crossed, levels, strict=True))
            for row in rows
            for levels in itertools.product(*crossed.values())
        ]
        self._check_factors()
        self._check_options()

    def _check_factors(self) -> None:
        defaulted = {name for name, must in self.parameters.items() if not must}
        for name in self.factors:
            if name in NOT_FOR_FACTORS:
                hint = " Starts are set by options=Options(starts=...)." if name == "start" else ""
                raise self.mistake(f"has a factor {name!r}, a name that simstudy uses.{hint}")
            if name in self.parameters:
                continue
            if name in ("starts", "where"):
                raise self.mistake(f"does not take {name!r}. Write options=Options({name}=...).")
            # A default would otherwise stand in for the factor, silently.
            if near := nearest(name, defaulted - self.factors.keys(), CLOSE):
                raise self.mistake(f"does not take its factor {name!r}. Did you mean {near!r}?")

    def _check_options(self) -> None:
        if not isinstance(self.options, Options):
            raise self.mistake(f"needs options=Options(...), not {self.options!r}.")
        for option in fields(Options):
            given = getattr(self.options, option.name) != option.default
            if given and option.name not in _OPTIONS_OF[self.kind]:
                raise self.mistake(f"cannot have the option {option.name!r}.")
        for name in () if isinstance(self.options.share, bool) else self.options.share:
            if name not in self.factors:
                raise self.mistake(
                    f"has no factor {name!r} to share. {suggest(name, self.factors)}"
                )


def _not_loaded(**_: Any) -> None:
    raise AssertionError("Only a worker has the study's functions.")


def _levels(name: str, given: Any) -> list[Level]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        given = [given]
    if isinstance(given, Collection) and len(given) > MAX_CELLS:
        raise StudyError(f"{name!r} has {len(given):,} levels; the limit is {MAX_CELLS:,}")
    levels: dict[str, Level] = {}
    for level in map(as_level, itertools.islice(given, MAX_CELLS + 1)):
        levels.setdefault(identity(level), level)
    if not levels:
        raise StudyError(f"{name!r} is empty")
    return list(levels.values())


def _scenarios(given: Any, crossed: Collection[str]) -> list[dict[str, Level]]:
    if given is None:
        return [{}]
    rows = list(itertools.islice(given, MAX_CELLS + 1)) if isinstance(given, Iterable) else []
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise StudyError("scenarios must be a list of dicts, and not empty")
    for name in crossed:
        if any(name in row for row in rows):
            raise StudyError(f"{name!r} is used twice, as a keyword and in scenarios")
    settings = ({name: as_level(level) for name, level in row.items()} for row in rows)
    return list({label(setting): setting for setting in settings}.values())
