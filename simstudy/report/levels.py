"""The levels of a frame's columns: their order and their names."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Columns = str | Sequence[str] | None


class Levels(NamedTuple):
    """The combinations of some columns that occur in a frame, in order."""

    columns: list[str]
    codes: np.ndarray  # for each row of the frame, the position of its combination
    values: list[tuple[Any, ...]]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def title(self) -> str:
        """What `names` leaves unsaid."""
        return self.columns[0] if len(self.columns) == 1 else ""

    def names(self) -> list[str]:
        """Short names, for use beside a title that names the columns."""
        if len(self.columns) == 1:
            return [level_name(value) for (value,) in self.values]
        return self.phrases()

    def phrases(self) -> list[str]:
        """Names that stand alone, such as "trimmed, trim = 0.1"."""
        return [phrase(zip(self.columns, values, strict=True)) for values in self.values]


def levels_of(frame: pd.DataFrame, columns: Columns) -> Levels:
    """Categories keep their order, numbers are sorted, and text goes by first appearance."""
    names = as_list(columns)
    require(frame, names)
    codes = np.zeros(len(frame), dtype=np.int64)
    for name in names:
        column = frame[name]
        ordered = column.dtype == "category" or pd.api.types.is_numeric_dtype(column)
        ranks, distinct = pd.factorize(column, sort=ordered)
        codes, _ = pd.factorize(codes * (len(distinct) + 1) + ranks + 1, sort=True)
    first = frame.iloc[np.unique(codes, return_index=True)[1]]
    values = list(zip(*(first[name].tolist() for name in names), strict=True)) if names else [()]
    return Levels(names, codes, values)


def level_name(value: Any) -> str:
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def phrase(settings: Iterable[tuple[str, Any]]) -> str:
    """Name a combination of levels, leaving out the factors that it lacks."""
    return ", ".join(
        level_name(value)
        if column in ("generator", "method", "estimand", "measure")
        else f"{column} = {level_name(value)}"
        for column, value in settings
        if pd.isna(value) is not True
    )


def as_list(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def require(frame: pd.DataFrame, columns: Iterable[str]) -> None:
    for column in columns:
        if column not in frame:
            raise unknown("column", column, frame.columns)


def unknown(kind: str, name: object, known: Iterable[object]) -> ValueError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = [level_name(value) for value in known]
    nearest = get_close_matches(str(name), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names[:30])}"
    return ValueError(f"there is no {kind} {name!r}; {hint}")


def numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats, with NaN where it is missing."""
    require(frame, [column])
    try:
        return frame[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {column!r} must hold numbers: {error}") from None


def at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise ValueError(
            f"{count:,} {things} would not be legible (the limit is {limit:,}); "
            "select some rows of the frame first"
        )
