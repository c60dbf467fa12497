"""Which rows share a data set, and the refusal of a data set that a cell has twice."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from simstudy.foreign.copies import find_copy, row_codes
from simstudy.foreign.doubling import find_doubling
from simstudy.foreign.entries import labels
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.sheet import ResultSheet, fold

REPLICATE_NAMES = ("replicate", "replication", "rep", "repno", "dataset", "data set", "sim")
ROW_NAMES = ("", "unnamed: 0", "...1", "index")  # What pandas and R call a column of row numbers.
SHORTEST_COUNT = 5  # Fewer numbers than this can run 1, 2, 3, ... by chance.


def identify(
    sheet: ResultSheet,
    request: SummaryRequest,
    factors: Sequence[pd.Series],
    results: Sequence[pd.Series],
    used: Collection[str],
    decimal: str,
) -> dict[str, pd.Series]:
    """The `replicate` and the `start` of the file's rows, where it has them.

    `factors` and `results` are the columns that have been read, and `used` their names in the file.
    A file that holds the same data set, or the same results, twice is refused.
    """
    found = {}
    if request.start or (sheet.is_ours and "start" in sheet.frame):
        found["start"] = labels(sheet.column(request.start or "start"), decimal)
    keys = [*factors, *found.values()]
    cell = row_codes(*keys) if keys else np.zeros(len(sheet.frame), int)
    free = [column for name, column in sheet.frame.items() if name not in used]
    columns = [sheet.column(name) for name in sheet.split(request.replicate)] or _by_name(free)
    if not columns and request.start:
        raise ValueError("--start needs --replicate, the column that identifies the data set.")
    suspects = [] if columns else list(_recurring(free))
    columns = columns or _by_content(suspects, cell) or _by_counting(suspects, cell, decimal)
    if columns:
        found["replicate"] = _replicates(sheet, columns, cell, decimal)
    if not sheet.is_ours:
        _refuse_copies(sheet, cell, results, [] if columns else suspects)
    return found


def _by_name(free: Sequence[pd.Series]) -> list[pd.Series]:
    columns = {fold(str(column.name)): column for column in free}
    return [columns[name] for name in REPLICATE_NAMES if name in columns][:1]


def _recurring(free: Sequence[pd.Series]) -> Iterator[pd.Series]:
    """The columns that could identify data sets, since their entries recur and none is missing."""
    for column in free:
        is_plain = column.dtype != object and not column.hasnans
        if is_plain and 1 < column.nunique() < len(column):
            yield column


def _by_content(suspects: Sequence[pd.Series], cell: np.ndarray) -> list[pd.Series]:
    """A column that never repeats within a cell, but whose entries recur from cell to cell."""
    largest = np.bincount(cell).max()
    for column in suspects:
        entries = row_codes(column)
        recurs = largest <= entries.max() + 1 <= 0.75 * len(column)
        if recurs and row_codes(cell, entries).max() + 1 == len(column):
            return [column]
    return []


def _by_counting(suspects: Sequence[pd.Series], cell: np.ndarray, decimal: str) -> list[pd.Series]:
    """A column that counts 1, 2, 3, ... down the file, and gives a cell each number a few times."""
    for column in suspects:
        distinct = column.drop_duplicates()
        if len(distinct) < SHORTEST_COUNT or fold(str(column.name)) in ROW_NAMES:
            continue
        distinct = labels(distinct, decimal)
        if distinct.dtype.kind in "iuf" and (distinct.diff().dropna() == 1).mean() >= 0.9:
            most = np.bincount(row_codes(cell, column)).max()
            if 1 < most <= len(distinct) / 2:
                return [column]
    return []


def _replicates(
    sheet: ResultSheet, columns: Sequence[pd.Series], cell: np.ndarray, decimal: str
) -> pd.Series:
    """Each row's data set. The result bears the name of the columns that it comes from."""
    parts = [labels(column, decimal) for column in columns]
    for column, part in zip(columns, parts, strict=True):
        sheet.refuse(column, part.isna(), "names no data set.")
    codes = row_codes(*parts)
    runs = pd.Series(cell * (codes.max() + 1) + codes, sheet.frame.index)
    if not np.diff(np.sort(runs)).all():
        sheet.refuse(
            columns[-1],
            runs.duplicated(),
            "is a data set that this cell already has. If the file was joined twice, remove the "
            "copy. If not, add a --by column, or give --replicate, --start or --unpaired.",
        )
    name = ", ".join(str(column.name) for column in columns)
    return parts[0] if len(parts) == 1 else pd.Series(codes, sheet.frame.index, name=name)


def _refuse_copies(
    sheet: ResultSheet,
    cell: np.ndarray,
    results: Sequence[pd.Series],
    suspects: Sequence[pd.Series],
) -> None:
    """Look for copies by the results, and then by each column whose repeats repeat the results.

    The second search finds them where the results are too coarse to show it, such as rare events.
    """
    ordered = np.sort(results[0].to_numpy())
    if not np.isnan(ordered[0]) and (ordered[1:] != ordered[:-1]).all():
        return  # No result repeats, as is usual.
    row = row_codes(*results, cell)
    pair = find_copy(cell, row) or find_doubling(cell, row)
    for column in suspects:
        if pair is None:
            entry = row_codes(cell, column)
            pair = find_copy(cell, entry) if row_codes(entry, row).max() == entry.max() else None
    if pair:
        first, second = sheet.frame.index[list(pair)]
        raise ValueError(
            f"{sheet.source}, row {second} repeats row {first}, and more rows repeat than chance "
            "explains: the file seems to have been joined twice, or made twice from one seed. "
            "Remove the copy. If the rows differ by a factor, add it to --by; if each has a data "
            "set of its own, give --unpaired."
        )
