"""The table in a grid of text, as a text file or a spreadsheet holds it among titles and notes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from simstudy.foreign.sheet import ResultSheet, fold

HEADER_ROWS = 200  # The header must be among so many rows at the top.
TOTALS = "(?:(?:grand )?totals?|sum|average):?"


def names_found(header: Iterable[str], wanted: set[str]) -> int:
    """How many of the wanted names, which are folded, a row holds."""
    return len(wanted & set(map(fold, header)))


def tidy(grid: ResultSheet, header: list[str], may_name_rows: bool = False) -> ResultSheet:
    """Name the columns of the rows below a header. Drop blank rows, its repeats and remarks."""
    frame = grid.frame
    fields = (frame != "").to_numpy(bool).sum(axis=1)
    if not fields.any():
        raise ValueError(f"{grid.source} has no rows below its header.")
    remark = _remarks(frame[0], fields)
    repeated = np.all([(frame[n] == name).to_numpy(bool) for n, name in enumerate(header)], axis=0)
    kept = (fields > 0) & ~remark & ~repeated
    if not kept.any():
        raise ValueError(f"{grid.source} has no rows below its header.")
    frame = frame if kept.all() else frame[kept]
    if may_name_rows and (frame[len(header)] != "").mean() > 0.5 and frame[0].is_unique:
        header = ["", *header]
    for number in frame.columns[len(header) :]:
        spare = frame[number].rename(number + 1)
        grid.refuse(spare, spare != "", f"is beyond the {len(header)} columns of the header.")
    frame = frame.iloc[:, : len(header)].set_axis(header, axis=1)
    return ResultSheet(grid.source, frame, grid.separator, grid.frame.index[remark].tolist())


def _remarks(first: pd.Series, fields: np.ndarray) -> np.ndarray:
    """Short rows that begin with #, and notes and totals below the table.

    A row whose first entry also labels other rows is data, however short it is. So is a number.
    """
    below = np.arange(len(fields)) >= len(fields) - (fields[::-1] > 1).argmax()
    found = below & (fields == 1)
    found[found] = ~first[found].str.fullmatch(r"\d*").to_numpy(bool)
    found |= first.str.startswith("#").to_numpy(bool) & (fields < fields.max())
    found[-10:] |= first.iloc[-10:].str.fullmatch(TOTALS, case=False).to_numpy(bool)
    if not found.any():
        return found
    others = first[~found]
    known = others[others.isin(first[found].unique())].unique()
    return found & ~first.isin(known).to_numpy(bool)
