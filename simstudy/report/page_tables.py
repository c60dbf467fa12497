"""The tables of the report's page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.report.levels import levels_of, numbers, throughout
from simstudy.report.names import measure_of
from simstudy.report.tables.entries import IN_BRACKETS, with_mcse
from simstudy.report.tables.sheets import (
    DAGGER,
    Entry,
    Sheet,
    SheetColumn,
    count_entry,
    full,
    level_columns,
)

MAX_ROWS = 20_000
MAX_MESSAGE = 2_000  # characters
COUNTS = {"n_ok": "Runs used", "n_failed": "Failed", "n_excluded": "Excluded"}


class PageTable(NamedTuple):
    name: str
    sheet: Sheet
    constant: Sequence[SheetColumn] = ()  # columns with one level, which only the CSV repeats
    left_out: int = 0


def measure_tables(
    name: str, summary: pd.DataFrame, keys: list[str], measures: Sequence[str]
) -> list[PageTable]:
    """A row a cell and a column a measure. What is given by estimand has a table to itself."""
    summary = summary[summary["measure"].isin(measures)]
    named = summary["estimand"].notna()
    parts = {name: summary[~named], f"{name}_by_estimand": summary[named]}
    tables = [_wide(title, part, keys, measures) for title, part in parts.items() if len(part)]
    return [table for table in tables if any(c.kind == "estimate" for c in table.sheet.columns)]


def _wide(name: str, summary: pd.DataFrame, keys: list[str], measures: Sequence[str]) -> PageTable:
    row, stub = _rows(summary, [*keys, "estimand"])
    summary = summary.assign(run_row=row)[row < MAX_ROWS]
    counts = summary.groupby("run_row").agg({"n_ok": "max", "n_failed": "min", "n_excluded": "min"})
    by_measure = summary.groupby("measure", observed=True).indices
    columns = []
    for measure in (measure for measure in measures if measure in by_measure):
        rows = summary.iloc[by_measure[measure]]
        if rows["value"].notna().any() or (rows["caution"] != "").any() or not rows["n_ok"].any():
            columns.append(_measure_column(measure, rows, counts))
    columns += [
        SheetColumn(key, heading, "number", list(map(count_entry, counts[key])))
        for key, heading in COUNTS.items()
        if key != "n_excluded" or summary[key].any()
    ]
    notes = [IN_BRACKETS]
    if (summary["caution"] != "").any():
        notes.append(f"{DAGGER} This number has a caution.")
    return _table(name, stub, columns, notes, row.max() + 1)


def _measure_column(measure: str, rows: pd.DataFrame, counts: pd.DataFrame) -> SheetColumn:
    """A measure's column. A number that lost more runs than its row shows gets a note of them."""
    entries, at = [Entry("")] * len(counts), rows["run_row"].to_numpy()
    found = _estimates(rows)
    for word in ("failed", "excluded"):
        lost = rows[f"n_{word}"].to_numpy()
        for index in np.flatnonzero(lost > counts[f"n_{word}"].to_numpy()[at]):
            note = ", ".join(filter(None, [found[index].note, f"{lost[index]:,} {word}"]))
            found[index] = found[index]._replace(note=note)
    for row, entry in zip(at, found, strict=True):
        entries[row] = count_entry(int(float(entry.value))) if measure == "data_sets" else entry
    kind = "number" if measure == "data_sets" else "estimate"
    return SheetColumn(measure, measure_of(measure).label, kind, entries)


def _estimates(rows: pd.DataFrame) -> list[Entry]:
    values, errors = (map(full, numbers(rows, name).tolist()) for name in ("value", "mcse"))
    findings = rows["run_finding"].tolist() if "run_finding" in rows else [""] * len(rows)
    parts = zip(with_mcse(rows), values, errors, rows["caution"].tolist(), findings, strict=True)
    return [Entry(text, value, mcse, "", *marks) for text, value, mcse, *marks in parts]


def caution_table(summary: pd.DataFrame, keys: list[str]) -> PageTable | None:
    """A row for the measures of a cell that share a caution."""
    rows, keys = summary[summary["caution"] != ""], [*keys, "estimand", "caution"]
    if rows.empty:
        return None
    labels = rows["measure"].map({name: measure_of(name).label for name in set(rows["measure"])})
    codes = levels_of(rows, keys).codes
    measures = labels.astype(object).groupby(codes).agg(", ".join)
    rows, stub, size = _a_row_each(rows.iloc[np.unique(codes, return_index=True)[1]], keys)
    columns = [_text("measures", measures[:MAX_ROWS]), _text("caution", rows["caution"])]
    return _table("cautions", stub[:-1], columns, [], size)


def exclusion_table(
    summary: pd.DataFrame, unexcluded: pd.DataFrame, keys: list[str], measures: Sequence[str]
) -> PageTable | None:
    """Each number that lost runs to the rules, beside what it would be without them."""
    keys = [*keys, "estimand", "measure"]
    rows = summary[(summary["n_excluded"] > 0) & summary["measure"].isin(measures)]
    rows = rows.astype({"measure": pd.CategoricalDtype(measures)})
    both = pd.concat([part[keys].astype(object) for part in (rows, unexcluded)])
    codes = levels_of(both, keys).codes
    other = pd.Index(codes[len(rows) :]).get_indexer(codes[: len(rows)])
    known = (other >= 0) & unexcluded["value"].notna().to_numpy()[other]
    if not known.any():
        return None
    rows, stub, size = _a_row_each(rows.assign(run_other=other)[known], keys)
    without = unexcluded.iloc[rows["run_other"].to_numpy()]
    columns = [
        SheetColumn("with_rules", "With the rules", "estimate", _estimates(rows)),
        SheetColumn("without_rules", "Without them", "estimate", _estimates(without)),
        *(SheetColumn(k, h, "number", list(map(count_entry, rows[k]))) for k, h in COUNTS.items()),
    ]
    return _table("exclusions", stub, columns, [IN_BRACKETS], size)


def message_tables(name: str, counted: pd.DataFrame, keys: list[str]) -> list[PageTable]:
    """Runs by message, commonest first, and then by cell and message."""
    if counted.empty:
        return []
    kinds = ["run_status", "run_message"]
    totals = counted.groupby(kinds, sort=False, observed=True, dropna=False, as_index=False).agg(
        run_count=("run_count", "sum"), cells=("run_count", "size")
    )
    totals = totals.sort_values("run_count", ascending=False, kind="stable")
    cells = SheetColumn("cells", "Cells", "number", list(map(count_entry, totals["cells"])))
    rows, stub, size = _a_row_each(counted, [*keys, *kinds])
    stub = [column for column in stub if column.name not in kinds]
    columns = _message_columns(rows)
    if rows["replicate"].notna().all():
        first = [Entry(str(replicate), str(replicate)) for replicate in rows["replicate"]]
        columns.append(SheetColumn("first_replicate", "First replicate", "number", first))
    by_cell = _table(name, stub, columns, [], size)
    if len(totals) == len(counted):
        return [by_cell]
    return [PageTable(f"{name}_by_message", Sheet([*_message_columns(totals), cells])), by_cell]


def _message_columns(rows: pd.DataFrame) -> list[SheetColumn]:
    runs = SheetColumn("runs", "Runs", "number", list(map(count_entry, rows["run_count"])))
    return [_text("status", rows["run_status"]), _text("message", rows["run_message"]), runs]


def _text(name: str, texts: pd.Series) -> SheetColumn:
    half = MAX_MESSAGE // 2
    cut = (
        text
        if len(text) <= MAX_MESSAGE
        else f"{text[:half]} [\N{HORIZONTAL ELLIPSIS}] {text[-half:]}"
        for text in map(str, texts)
    )
    return SheetColumn(name, name.capitalize(), "text", list(map(Entry, cut)))


def _rows(frame: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, list[SheetColumn]]:
    """The table's row for each row of the frame, and the columns that name them."""
    cells = levels_of(frame, [key for key in keys if frame[key].notna().any()])
    return cells.codes, level_columns(cells, MAX_ROWS)


def _a_row_each(
    frame: pd.DataFrame, keys: list[str]
) -> tuple[pd.DataFrame, list[SheetColumn], int]:
    row, stub = _rows(frame, keys)
    return frame.iloc[np.argsort(row)[:MAX_ROWS]], stub, len(frame)


def _table(
    name: str, stub: list[SheetColumn], columns: list[SheetColumn], notes: list[str], size: int
) -> PageTable:
    """Put a table together. Generator and factor columns with one level become a note."""
    constant = [c for c in stub if c.name not in ("method", "measure") and len(set(c.entries)) == 1]
    constant = constant if size > 1 else [c for c in constant if c.name == "generator"]
    notes = throughout((column.name, column.entries[0].text) for column in constant) + notes
    sheet = Sheet([column for column in stub if column not in constant] + columns, notes)
    return PageTable(name, sheet, constant, max(0, size - MAX_ROWS))
