"""The levels of a frame's columns: their order and their names."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis import cells
from simstudy.report.names import NAMING_COLUMNS, column_label, label, measure_of

Columns = str | Sequence[str] | None


class LevelSet(NamedTuple):
    """The combinations of some columns that occur in a frame, in order."""

    columns: list[str]
    codes: np.ndarray  # for each row of the frame, the position of its combination
    values: list[tuple[Any, ...]]

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def title(self) -> str:
        """The axis label that goes with `names`; empty if they name their own columns."""
        return column_label(self.columns[0]) if len(self.columns) == 1 else ""

    def names(self) -> list[str]:
        """Short names, for use beside a title that names the columns."""
        if len(self.columns) == 1:
            return [level_label(self.columns[0], value) for (value,) in self.values]
        return self.phrases()

    def phrases(self) -> list[str]:
        """Names that stand alone, such as "trimmed, trim = 0.1"."""
        return [phrase(zip(self.columns, values, strict=True)) for values in self.values]

    def stored_names(self) -> list[str]:
        """The names by which a summary's `compared_with` would call them."""
        return [cells.phrase(dict(zip(self.columns, v, strict=True))) for v in self.values]


def levels_of(frame: pd.DataFrame, columns: Columns) -> LevelSet:
    """Categories keep their order, numbers are sorted, and text goes by first appearance."""
    names = as_list(columns)
    require(frame, names)
    codes = np.zeros(len(frame), dtype=np.int64)
    for name in names:
        column = frame[name]
        ordered = column.dtype == "category" or pd.api.types.is_numeric_dtype(column)
        ranks, distinct = pd.factorize(column, sort=ordered)
        codes, _ = pd.factorize(codes * (len(distinct) + 1) + ranks + 1, sort=True)
    first = np.unique(codes, return_index=True)[1]
    levels = (frame[name].array.take(first).tolist() for name in names)
    values = list(zip(*levels, strict=True)) if names else [()]
    return LevelSet(names, codes, values)


def level_name(value: Any) -> str:
    return "\N{EN DASH}" if pd.isna(value) is True else cells.level_text(value)


def level_label(column: str, value: Any) -> str:
    """A level's name, or the study's label for it if the column holds names."""
    if column == "measure" and isinstance(value, str):
        return measure_of(value).label
    return label(level_name(value)) if column in NAMING_COLUMNS else level_name(value)


def phrase(settings: Iterable[tuple[str, Any]]) -> str:
    """Name a combination of levels, leaving out the factors that it lacks."""
    return ", ".join(
        level_label(column, value)
        if column in NAMING_COLUMNS and not _is_code(value)
        else f"{label(column)} = {level_label(column, value)}"
        for column, value in settings
        if pd.isna(value) is not True
    )


def _is_code(value: Any) -> bool:
    """Whether a method or the like is a mere number, as in many published files."""
    return label(level_name(value)).isdigit()


def throughout(settings: Iterable[tuple[str, Any]]) -> list[str]:
    """A note such as "Throughout: n = 20.", for columns with one level; [] if there are none."""
    parts = [f"{label(name)} = {level_label(name, value)}" for name, value in settings]
    return [f"Throughout: {', '.join(parts)}."] * bool(parts)


def as_list(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def grouping_columns(summary: pd.DataFrame) -> list[str]:
    """The columns that name a summary's cells, which come before `measure`."""
    return list(summary.columns[: summary.columns.get_loc("measure")])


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
