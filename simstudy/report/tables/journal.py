"""A summary as a journal's table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from simstudy import analysis
from simstudy.report.levels import (
    Columns,
    LevelSet,
    as_list,
    grouping_columns,
    levels_of,
    phrase,
    require,
    throughout,
    unknown,
)
from simstudy.report.maths import marked
from simstudy.report.names import labelled, measure_of
from simstudy.report.selection import all_lost, main_measures, power_apart
from simstudy.report.tables.entries import entries_of, notes_on
from simstudy.report.tables.files import write
from simstudy.report.tables.sheets import (
    Entry,
    Sheet,
    SheetColumn,
    level_columns,
    to_frame,
)

MAX_ENTRIES = 200_000
ABSENT = Entry("\N{EN DASH}")


def table(
    summary: pd.DataFrame,
    measures: str | Sequence[str] | None = None,
    *,
    columns: Columns = None,
    mcse: Literal["brackets", "footnote"] = "brackets",
    labels: Mapping[str, str] | None = None,
    caption: str = "",
    to: Path | str | None = None,
) -> pd.DataFrame:
    """Lay a summary out as a journal's table, and perhaps write it to a file.

    Columns with a single level move to a note. A study's figure function may return the result.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measures : str or list of str, optional
        The measures, in order. By default the main ones and the study's own.
    columns : str or list of str, optional
        The factors to set across the columns; the measures then go down the rows, unless
        "measure" is among them. A method's own factors go with "method". By default each
        measure has a column.
    mcse : {"brackets", "footnote"}
        Each Monte Carlo standard error beside its value, or each measure's largest in a note.
    labels : dict, optional
        Labels by name, as for `labelled`.
    caption : str, optional
        The caption in the file.
    to : Path or str, optional
        A file to write: .tex, .docx, .md or .csv.

    Returns
    -------
    DataFrame
        The table's text, with its notes in ``attrs["notes"]``.

    Examples
    --------
    >>> summary = pd.DataFrame({"n": [20, 50] * 2, "method": list("aabb"), "measure": "bias"})
    >>> summary = summary.assign(value=[0.21, 0.1, 0.052, -0.013], mcse=0.012)
    >>> table(summary, "bias", columns="method")["Bias", "b"].tolist()
    ['0.052 (0.012)', '-0.013 (0.012)']
    """
    with labelled(labels or {}):
        sheet = journal_sheet(summary, measures, columns, mcse)._replace(caption=marked(caption))
    if to:
        write(sheet, Path(to))
    return to_frame(sheet)


def journal_sheet(summary: pd.DataFrame, measures: Columns, columns: Columns, mcse: str) -> Sheet:
    if mcse not in ("brackets", "footnote"):
        raise unknown("place for the MCSEs", mcse, ["brackets", "footnote"])
    rows = _chosen(summary, as_list(measures))
    keys = ["measure", *(name for name in grouping_columns(rows) if rows[name].notna().any())]
    across = _across(rows, as_list(columns) or ["measure"], keys)
    constant = [key for key in keys if key not in across and rows[key].nunique(dropna=False) == 1]
    down = levels_of(rows, [key for key in keys if key not in across + constant])
    heads = levels_of(rows, across)
    if down.size * heads.size > MAX_ENTRIES:
        raise ValueError(
            f"{down.size:,} rows of {heads.size:,} columns are too many for a table (the limit is "
            f"{MAX_ENTRIES:,} entries); choose fewer measures, or some levels"
        )
    if pd.Index(down.codes * heads.size + heads.codes).has_duplicates:
        raise ValueError("the summary has several rows for one measure of one cell")
    grid = [[ABSENT] * down.size for _ in range(heads.size)]
    for row, column, entry in zip(down.codes, heads.codes, entries_of(rows, mcse), strict=True):
        grid[column][row] = entry
    only = measure_of(rows["measure"].iloc[0]).label if "measure" in constant else ""
    body = [
        SheetColumn(heading, heading, "estimate", entries, group or only)
        for (group, heading), entries in zip(_headings(heads), grid, strict=True)
    ]
    notes = throughout((key, rows[key].iloc[0]) for key in constant if key != "measure")
    notes += notes_on(rows, mcse)
    if any(entry is ABSENT for entries in grid for entry in entries):
        notes.append("A dash: not run, or the measure does not apply.")
    return Sheet(level_columns(down) + body, notes)


def _chosen(summary: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """The rows of these measures, ordered by measure. A row without a value stays if all failed."""
    require(summary, ["measure", "value"])
    fills = {"mcse": np.nan, "n_ok": 0, "n_failed": 0}
    summary = analysis.upgraded(
        summary.assign(**{k: v for k, v in fills.items() if k not in summary})
    )
    present = summary["measure"].unique().tolist()
    if not measures:
        summary = power_apart(summary)
    names = []
    for measure in measures or main_measures(present) or present:
        found = [name for name in present if name == measure or name.startswith(f"{measure}[")]
        if not found:
            raise unknown("measure", measure, present)
        names += found
    rows = summary[summary["measure"].isin(names) & (summary["value"].notna() | all_lost(summary))]
    lacking = [name for name in measures if name in present and name not in set(rows["measure"])]
    if lacking or rows.empty:
        raise ValueError(f"no cell has a value of {', '.join(map(repr, lacking or names))}")
    order = pd.CategoricalDtype(list(dict.fromkeys(names)))
    # Text levels keep the order of the whole summary, whichever rows are left.
    orders = {
        name: pd.CategoricalDtype(summary[name].dropna().unique().tolist())
        for name in grouping_columns(summary)
        if summary[name].dtype.kind == "O" and summary[name].dtype != "category"
    }
    return rows.astype({"measure": object}).astype(orders | {"measure": order})


def _across(rows: pd.DataFrame, wanted: list[str], keys: list[str]) -> list[str]:
    """The wanted columns, and the factors that only some of their methods or generators have."""
    across = []
    for name in wanted:
        if name not in keys:
            raise unknown("factor", name, keys)
        across.append(name)
        if name in ("method", "generator"):
            given = rows[keys].notna().groupby(levels_of(rows, name).codes).mean()
            across += [key for key in keys if set(given[key]) == {0, 1}]
    return list(dict.fromkeys(across))


def _headings(heads: LevelSet) -> list[tuple[str, str]]:
    """Each column's heading, and the one over it: the first factor's level, if there are two."""
    pairs = [list(zip(heads.columns, values, strict=True)) for values in heads.values]
    second = [levels[1][1] for levels in pairs if len(levels) > 1]
    if second and not pd.isna(second).any():
        return [(phrase(levels[:1]), phrase(levels[1:])) for levels in pairs]
    return [("", phrase(levels)) for levels in pairs]
