"""The levels of a factor: what may be one, when two are the same, and how they are stored."""

import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.study.errors import StudyError

type Level = bool | int | float | str | tuple[Level, ...] | None


def as_level(value: Any) -> Level:
    """The value as a plain Python one, so that NumPy's scalars are no different."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        value = value.item()
    if value is None or type(value) in (bool, str, int):
        return value
    if type(value) is float and not math.isnan(value):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_level, value))  # A named one keeps its names.
    raise StudyError(
        f"{value!r} cannot be a level. Levels are numbers, text, booleans, None or tuples; "
        "give anything else a name, and look it up inside the function"
    )


def plain(level: Level) -> Level:
    """The level without any class of the user's: a named tuple becomes a bare one."""
    return tuple(map(plain, level)) if isinstance(level, tuple) else level


def _canonical(level: Level) -> Level:
    if isinstance(level, tuple):
        return tuple(map(_canonical, level))
    return int(level) if isinstance(level, float) and level.is_integer() else level


def identity(level: Level) -> str:
    """Text that is the same for equal numbers, and different for all else."""
    return repr(_canonical(level))


def label(levels: Mapping[str, Level]) -> str:
    """The identity of a whole setting, whatever the order of its factors."""
    return ", ".join(f"{name}={identity(levels[name])}" for name in sorted(levels))


def rank(level: Level) -> tuple[int, Any]:
    """A sort key for levels of any types."""
    if isinstance(level, tuple):
        return 4, tuple(map(rank, level))
    if level is None:
        return 0, 0
    return (1 if isinstance(level, bool) else 3 if isinstance(level, str) else 2), level


def kind_of(levels: Iterable[Level]) -> str:
    """The type of the factor's column: bool, int, float or text."""
    levels = list(levels)
    types = set(map(type, levels))
    if types == {bool}:
        return "bool"
    exact_below = 2**63 if types == {int} else 2**53
    if any(isinstance(level, int) and abs(level) >= exact_below for level in levels):
        return "text"
    return "int" if types == {int} else "float" if types <= {int, float} else "text"


def stored(level: Level, kind: str) -> Any:
    """The level as it stands in a column of this kind."""
    if kind == "text":
        return level if isinstance(level, str) else identity(level)
    return level + 0.0 if kind == "float" and isinstance(level, int | float) else level
