"""The report's tables, as rows of text with the numbers behind it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis import format_estimate
from simstudy.report.levels import level_name, levels_of, numbers
from simstudy.report.tallies import Message

MAX_ROWS = 20_000
MAX_MESSAGE = 2_000  # characters


class Entry(NamedTuple):
    text: str
    value: str = ""  # the number in full, for sorting and export
    mcse: str = ""
    note: str = ""


class Column(NamedTuple):
    name: str
    kind: str  # "level", "estimate", "count" or "message"
    entries: list[Entry]


class Table(NamedTuple):
    name: str
    columns: list[Column]
    left_out: int = 0

    @property
    def rows(self) -> list[tuple[Entry, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))


def measure_tables(
    name: str, summary: pd.DataFrame, keys: list[str], measures: Sequence[str]
) -> list[Table]:
    """A row a cell and a column a measure. What is given by estimand has a table to itself."""
    summary = summary[summary["measure"].isin(measures)]
    named = summary["estimand"].notna()
    parts = {name: summary[~named], f"{name}_by_estimand": summary[named]}
    return [_wide(title, part, [*keys, "estimand"]) for title, part in parts.items() if len(part)]


def _wide(name: str, summary: pd.DataFrame, keys: list[str]) -> Table:
    cells = levels_of(summary, [key for key in keys if summary[key].notna().any()])
    size = min(cells.size, MAX_ROWS)
    summary = summary.assign(row=cells.codes)[cells.codes < size]
    counts = summary.groupby("row").agg(n_ok=("n_ok", "max"), n_failed=("n_failed", "min"))
    columns = [
        Column(key, "level", [_level(values[index]) for values in cells.values[:size]])
        for index, key in enumerate(cells.columns)
    ]
    columns += [Column(key, "count", list(map(_count, counts[key]))) for key in counts]
    for measure, rows in summary.groupby("measure", sort=False, observed=True):
        if rows["value"].notna().any():
            columns.append(_estimates(str(measure), rows, counts["n_failed"].to_numpy()))
    return Table(name, columns, cells.size - size)


def _estimates(measure: str, rows: pd.DataFrame, failed: np.ndarray) -> Column:
    entries = [Entry("")] * len(failed)
    values, errors = numbers(rows, "value").tolist(), numbers(rows, "mcse").tolist()
    for row, value, mcse, lost in zip(rows["row"], values, errors, rows["n_failed"], strict=True):
        if measure == "data_sets":
            entries[row] = _count(int(value))
        else:
            note = f"{lost:,} failed" if lost > failed[row] else ""
            entries[row] = Entry(format_estimate(value, mcse), _full(value), _full(mcse), note)
    return Column(measure, "count" if measure == "data_sets" else "estimate", entries)


def message_table(name: str, messages: Sequence[Message]) -> Table:
    return Table(
        name,
        [
            Column("method", "level", [Entry(message.method) for message in messages]),
            Column("status", "level", [Entry(message.status) for message in messages]),
            Column("runs", "count", [_count(message.runs) for message in messages]),
            Column("message", "message", [Entry(_cut(message.text)) for message in messages]),
            Column("first_seen", "message", [Entry(message.first_seen) for message in messages]),
        ],
    )


def _level(value: Any) -> Entry:
    if pd.isna(value) is True:
        return Entry("")
    return Entry(level_name(value), repr(value) if type(value) in (int, float) else "")


def _count(count: int) -> Entry:
    return Entry(f"{count:,}", str(count))


def _full(number: float) -> str:
    return "" if number != number else repr(number)


def _cut(text: str) -> str:
    half = MAX_MESSAGE // 2
    return (
        text
        if len(text) <= MAX_MESSAGE
        else f"{text[:half]} [\N{HORIZONTAL ELLIPSIS}] {text[-half:]}"
    )
