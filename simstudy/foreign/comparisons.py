"""Which cells of a table made elsewhere are compared with each other."""

from typing import Any

import pandas as pd

from simstudy.analysis.cells import find_cells, require
from simstudy.analysis.outputs import METHOD_OUTPUTS
from simstudy.foreign.entries import find_level
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.runs import Imported
from simstudy.foreign.sheet import fold

SORTED_STEPS = 12  # So many steps in one direction, and none in the other, are not chance.
FIRST_ROWS = 10_000  # These usually show that a long table is not sorted.


def choose_comparisons(table: Imported, request: SummaryRequest) -> tuple[list[str], Any, bool]:
    """The columns that tell methods apart, the reference, and whether their rows can be paired.

    What had to be assumed is added to the table's notes.
    """
    cells = find_cells(table.runs, [name for name in table.by if name != "estimand"])[0]
    typed = request.reference and table.aliases.get(request.reference, request.reference)
    if typed and cells.columns.empty:
        raise ValueError("--reference needs --by, with the column that names the method.")
    compare = [table.sheet.find(name) or name for name in table.sheet.split(request.compare)]
    if compare and table.across == "method" and "method" not in compare:
        compare.insert(0, "method")
    if "estimand" in compare:
        raise ValueError("Estimands are never compared. If they are methods, rename the column.")
    if request.unpaired:
        return [name for name in cells if fold(name) == "method"], None, False
    compare = compare or _guess_compared(table, cells, typed)
    if not compare:
        if typed:
            raise ValueError(f"Several columns have {typed!r}. Choose one with --compare.")
        if len(cells.columns) > 1:
            table.notes.append("To compare methods, name their column with --compare.")
        return [], None, False
    if compare[0] != table.across and cells[compare[0]].hasnans:
        nameless = table.runs[compare[0]].isna().groupby(table.runs["file_row"]).any()
        table.sheet.refuse(table.sheet.column(compare[0]), nameless, "names no method.")
    reference = _reference(cells[compare[0]], typed, table.decimal) if typed else None
    _note_lone_cells(table, cells, compare, reference)
    has_rivals = len(cells[compare].drop_duplicates()) > 1
    return compare, reference, not has_rivals or _can_pair(table, request, compare)


def _guess_compared(table: Imported, cells: pd.DataFrame, reference: str | None) -> list[str]:
    """The method's column, and the factors that belong to the methods."""
    names = sorted(cells, key=lambda name: fold(name) != "method")
    if reference:
        holders = [n for n in names if find_level(cells[n], reference, table.decimal) is not None]
        names = holders or names[:1]
    elif table.across in names and fold(names[0]) != "method":
        names = [table.across]
    elif len(names) == 1 and fold(names[0]) != "method" and _sets_the_truth(table, names[0]):
        return []
    if not names or (len(names) > 1 and fold(names[0]) != "method"):
        return []
    method, found = names[0], [names[0]]
    for name in cells.columns.drop(method):
        levels = [set(own.dropna()) for _, own in cells.groupby(method, observed=True)[name]]
        if not all(levels):
            found.append(name)
        elif _is_nested(levels) and not table.sheet.is_ours and not _sets_the_truth(table, name):
            found.append(name)
            table.notes.append(
                f"Column {name!r} is taken for a setting of the methods, since they do not share "
                f"its levels. If it describes the data, give --compare {method}."
            )
    return found


def _sets_the_truth(table: Imported, name: str) -> bool:
    """Whether the truth follows the column's levels, which are then no rival methods."""
    runs = table.runs
    if name == table.truths_by:
        return True
    if "truth" not in runs or not runs["truth"].min() < runs["truth"].max():
        return False
    return bool(runs["truth"].groupby(runs[name], observed=True).nunique().max() == 1)


def _is_nested(levels: list[set[Any]]) -> bool:
    """Whether some methods have one level that stands for "does not apply", such as 0 imputations.

    `levels` are each method's. Where every level has several methods of its own, and they have no
    other, the levels are more likely scenarios.
    """
    alone = [own for own in levels if len(own) == 1 and not any(own < other for other in levels)]
    shared_out = len(alone) == len(levels) and all(levels.count(own) > 1 for own in levels)
    return bool(alone) and len(levels) > 1 and not shared_out


def _reference(column: pd.Series, typed: str, decimal: str) -> dict[str, Any]:
    level = find_level(column, typed, decimal)
    if level is None:
        require([typed], map(str, column.dropna().unique()), str(column.name))
    return {str(column.name): level}


def _note_lone_cells(
    table: Imported, cells: pd.DataFrame, compare: list[str], reference: dict[str, Any] | None
) -> None:
    """Say so if some scenario lacks the reference, or has no two methods."""
    others = [cells[name] for name in cells if name not in compare]
    if not others or len(cells[compare].drop_duplicates()) < 2:
        return
    is_reference = cells[compare[0]].isin(list((reference or {}).values())) | (not reference)
    scenarios = is_reference.groupby(others, dropna=False, observed=True)
    lone = ~scenarios.transform("any") | (scenarios.transform("size") == 1)
    if lone.any():
        example = ", ".join(f"{name}={cells[name][lone].iloc[0]}" for name in cells)
        table.notes.append(
            f"{lone.sum()} cell(s), such as {example}, are compared with nothing: their scenario "
            "lacks the reference or a second method. Give --compare every column that belongs to "
            "the methods."
        )


def _can_pair(table: Imported, request: SummaryRequest, compare: list[str]) -> bool:
    if request.replicate or compare == [table.across]:  # A wide table's row is one data set.
        return True
    if table.paired_by is not None:
        table.notes.append(f"Methods are paired by the column {table.paired_by!r}.")
    elif problem := _order_problem(table, compare):
        table.notes.append(f"Methods are not compared: {problem}, and there is no --replicate.")
        return False
    else:
        table.notes.append("With no --replicate, methods are paired by the order of their rows.")
    return True


def _order_problem(table: Imported, compare: list[str]) -> str | None:
    """Why a row's position within its method cannot stand for its data set, if it cannot."""
    cells = table.runs.groupby(table.by, dropna=False, observed=True)
    sizes, others = cells.size(), [name for name in table.by if name not in compare]
    if others:
        counts = sizes.groupby(others, dropna=False, observed=True).nunique().max()
    if (counts if others else sizes.nunique()) > 1:
        return "they have different numbers of rows"
    top = table.runs.head(FIRST_ROWS).groupby(table.by, dropna=False, observed=True)
    for name in table.runs.columns.intersection([*METHOD_OUTPUTS, *table.metrics]):
        if min(_steps(top[name].diff())) == 0:
            fewer, more = sorted(_steps(cells[name].diff()))
            if fewer == 0 and more >= SORTED_STEPS:
                return f"the rows are sorted by {name}"
    return None


def _steps(differences: pd.Series) -> tuple[int, int]:
    """How many steps go up, and how many down."""
    return int((differences > 0).sum()), int((differences < 0).sum())
