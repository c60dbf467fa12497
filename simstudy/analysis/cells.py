"""Which cell a row belongs to, and which cell it is compared with."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

TEXT = pd.Series(["text"]).dtype  # Whatever this version of pandas uses for text.
SLICE_ROWS = 1 << 19
SELF_NAMING = ("generator", "method")  # Columns whose levels need no "name =" before them.


def names(columns: str | Iterable[str]) -> list[str]:
    """One name or several, as a list without repeats."""
    return [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))


def require(wanted: Iterable[Any], known: Iterable[Any], kind: str) -> None:
    """Refuse a name that is not known, and point to the nearest one."""
    known = list(dict.fromkeys(known))
    for name in wanted:
        if name not in known:
            spelled = {str(other).casefold(): other for other in known}
            near = get_close_matches(str(name).casefold(), spelled, n=1)
            hint = f" Did you mean {spelled[near[0]]!r}?" if near else ""
            choices = ", ".join(map(repr, known[:30])) + (", ..." if len(known) > 30 else "")
            raise ValueError(f"There is no {kind} {name!r}.{hint} Choose from: {choices}.")


def find_cells(frame: pd.DataFrame, by: Sequence[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct combinations of `by`, sorted with nulls first, and each row's among them."""
    keys = frame[list(by)]
    cell = np.empty(len(keys), np.int32)
    examples: list[np.ndarray] = [np.empty(0, np.intp)]
    seen = 0
    for first in range(0, len(keys), SLICE_ROWS):  # In slices, to keep the temporaries small.
        part = slice(first, first + SLICE_ROWS)
        codes, rows = _distinct(keys.iloc[part], sort=False)
        cell[part] = codes + seen
        examples.append(rows + first)
        seen += len(rows)
    found = keys.take(np.concatenate(examples)).reset_index(drop=True)
    plain = found.copy()
    for name in by:
        if isinstance(found[name].dtype, pd.CategoricalDtype):
            plain[name] = _without_categories(found[name])
            if not found[name].cat.ordered:  # Such categories come in the order of the rows.
                found[name] = plain[name]
    codes, rows = _distinct(found, sort=True)
    return plain.take(rows).reset_index(drop=True), codes.astype(np.int32)[cell]


def _distinct(keys: pd.DataFrame, sort: bool) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, and one row for each code."""
    codes, size = np.zeros(len(keys), np.int64), 1
    for _, column in keys.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            own, levels = column.cat.codes.to_numpy(), column.cat.categories
        else:
            own, levels = pd.factorize(column, sort=sort)
        if size > 1 << 31:
            codes, size = pd.factorize(codes, sort=sort)[0], len(keys)
        codes *= len(levels) + 1
        codes += own  # -1 for a null.
        size *= len(levels) + 1
    codes, distinct = pd.factorize(codes, sort=sort)
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(keys))
    return codes, rows


def _without_categories(column: pd.Series) -> pd.Series:
    levels = column.cat.categories
    if levels.empty or levels.inferred_type == "string":
        return column.astype(object).astype(TEXT)
    return pd.Series(pd.array(levels).take(column.cat.codes, allow_fill=True))


def locate(cells: pd.DataFrame, among: pd.DataFrame) -> np.ndarray:
    """For each cell, the row of `among` that has its levels in those columns, or -1."""
    if among.empty and len(among.columns):
        return np.full(len(cells), -1)
    both = pd.concat([among, cells[among.columns]], ignore_index=True)
    code = find_cells(both, list(among.columns))[1]
    return first_of(code, np.arange(len(both)) < len(among))[len(among) :]


def phrase(levels: Mapping[Any, Any]) -> str:
    """Levels in words, such as "trimmed, trim = 0.2". Missing ones are left out."""
    texts = {
        name: level_text(level) for name, level in levels.items() if pd.isna(level) is not True
    }
    return ", ".join(
        text if name in SELF_NAMING and not text.isdigit() else f"{name} = {text}"
        for name, text in texts.items()
    )


def level_text(level: Any) -> str:
    """A level as the user would type it."""
    return f"{level:.12g}" if isinstance(level, float) else str(level)


def as_levels(reference: Any, between: Sequence[str]) -> Mapping[str, Any]:
    """A reference as a level for some of the compared columns. A bare level names the method."""
    if reference is None or isinstance(reference, Mapping):
        require(reference or {}, between, "compared column")
        return reference or {}
    if not between:
        raise ValueError("A reference needs a grouping column that tells the methods apart.")
    return {"method" if "method" in between else between[0]: reference}


def matching(cells: pd.DataFrame, between: Sequence[str], reference: Any) -> np.ndarray:
    """Whether each cell has the reference's levels."""
    found = np.ones(len(cells), bool)
    for name, level in as_levels(reference, between).items():
        same = cells[name].isna() if pd.isna(level) is True else cells[name].isin([level])
        found &= same.to_numpy(bool)
    return found


def first_of(family: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """For each cell, the first eligible cell of its family, or -1 if there is none."""
    first = np.full(len(family), -1)
    candidates = np.flatnonzero(eligible)
    families, where = np.unique(family[candidates], return_index=True)
    first[families] = candidates[where]
    return first[family]
