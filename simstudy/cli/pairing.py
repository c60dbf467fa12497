"""Which rows of a table made elsewhere share a data set, and which methods are compared."""

from argparse import Namespace
from typing import Any

import pandas as pd

from simstudy.analysis.cells import require
from simstudy.cli.entries import label, labels
from simstudy.cli.imported import Imported, split_names
from simstudy.cli.tables import TEXT, fold

REPLICATE_NAMES = ("replicate", "replication", "rep", "repno", "dataset", "data set", "sim")
SORTED_STEPS = 12  # So many steps in one direction, and none in the other, are not chance.


def pair(table: Imported, args: Namespace) -> dict[str, Any]:
    """Add `replicate` and `start` to the runs, and return `compare` and `reference`."""
    if args.unpaired:
        return {"compare": ()}
    sheet = table.sheet
    cells = table.runs[[name for name in table.by if name != "estimand"]].drop_duplicates()
    compare = [sheet.column(name).name for name in split_names(args.compare)]
    compare = compare or _compared(cells, args.reference, table.decimal)
    if compare:
        sheet.refuse(sheet.column(compare[0]), table.runs[compare[0]].isna(), "names no method.")
    elif args.reference:
        raise ValueError(f"Several columns have {args.reference!r}. Choose one with --compare.")
    elif len(cells.columns) > 1:
        table.notes.append("To compare methods, name their column with --compare.")
    reference = args.reference and _reference(cells[compare[0]], args.reference, table.decimal)
    has_rivals = bool(compare) and len(cells[compare].drop_duplicates()) > 1
    if not _add_replicate(table, args, has_rivals) and has_rivals:
        if problem := _order_problem(table, compare):
            table.notes.append(f"Methods are not compared: {problem}, and there is no --replicate.")
            return {"compare": ()}
        table.notes.append("With no --replicate, methods are paired by the order of their rows.")
    return {"compare": compare, "reference": reference or None}


def _compared(cells: pd.DataFrame, reference: str | None, decimal: str) -> list[str]:
    """The columns that tell methods apart: the method's own, and factors that some methods lack."""
    names = sorted(cells, key=lambda name: fold(name) != "method")
    if reference:
        holders = [name for name in names if _level(cells[name], reference, decimal) is not None]
        names = holders or names[:1]
    if not names or (len(names) > 1 and fold(names[0]) != "method"):
        return []
    lacking = (~cells.notna().groupby(cells[names[0]], observed=True).any()).any()
    return [names[0], *lacking.index[lacking]]


def _reference(column: pd.Series, typed: str, decimal: str) -> dict[str, Any]:
    level = _level(column, typed, decimal)
    if level is None:
        require([typed], map(str, column.dropna().unique()), column.name)
    return {column.name: level}


def _level(column: pd.Series, typed: str, decimal: str) -> Any:
    """The level of the column that the user typed, if there is one."""
    number = labels(pd.Series([typed.replace(".", decimal)], dtype=TEXT), decimal).dropna()
    spellings = [typed, label(typed), *(n for n in number if not isinstance(n, str))]
    levels = column.dropna().unique()
    return next((level for level in levels if level in spellings or str(level) == typed), None)


def _add_replicate(table: Imported, args: Namespace, has_rivals: bool) -> bool:
    sheet, runs = table.sheet, table.runs
    if args.start or {"run_status", "start"} <= set(sheet.frame.columns):
        runs["start"] = labels(sheet.column(args.start or "start"), table.decimal)
    column = sheet.column(args.replicate) if args.replicate else _by_name(table)
    if column is None and args.start:
        raise ValueError("--start needs --replicate, the column that identifies the data set.")
    if column is None and has_rivals:
        column = _by_content(table)
    if column is None:
        return False
    runs["replicate"] = labels(column, table.decimal)
    sheet.refuse(column, runs["replicate"].isna(), "names no data set.")
    again = runs.duplicated([*table.by, *runs.columns.intersection(["replicate", "start"])])
    advice = "Remove the copy, or add a --by column, --start or --unpaired."
    sheet.refuse(column, again, f"is a data set that this cell already has. {advice}")
    if has_rivals and not args.replicate:
        table.notes.append(f"Methods are paired by the column {column.name!r}.")
    return True


def _by_name(table: Imported) -> pd.Series | None:
    free = {fold(name).replace("_", " "): name for name in table.sheet.frame}
    found = [free[name] for name in REPLICATE_NAMES if name in free]
    return next((table.sheet.column(name) for name in found if name not in table.used), None)


def _by_content(table: Imported) -> pd.Series | None:
    """A column that never repeats within a cell, but whose entries recur from method to method."""
    for name, column in table.sheet.frame.items():
        if name in table.used or column.dtype == object or column.hasnans:
            continue
        recurs = column.nunique() <= 0.75 * len(column)
        if recurs and not pd.concat([table.runs[table.by], column], axis=1).duplicated().any():
            return column
    return None


def _order_problem(table: Imported, compare: list[str]) -> str | None:
    """Why a row's position within its method cannot stand for its data set, if it cannot."""
    cells = table.runs.groupby(table.by, dropna=False, observed=True)
    sizes, others = cells.size(), [name for name in table.by if name not in compare]
    if (sizes.groupby(others, dropna=False).nunique().max() if others else sizes.nunique()) > 1:
        return "they have different numbers of rows"
    for name in table.runs.columns.difference([*table.by, "truth", "start", "run_status"]):
        steps = cells[name].diff()
        fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
        if fewer == 0 and more >= SORTED_STEPS:
            return f"the rows are sorted by {name}"
    return None
