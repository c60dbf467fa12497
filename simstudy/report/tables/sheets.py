"""A table as columns of text, with the numbers behind the text. Every format is written from it."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from simstudy.report.levels import LevelSet, level_label
from simstudy.report.maths import marked, unmarked
from simstudy.report.names import column_label

DAGGER = "\N{DAGGER}"
ONE_PAGE = 36  # lines
_NUMBER = r"[-+]?(?:\d[\d,]*\.?\d*(?:e[-+]?\d+)?%?|inf|NA)"
NUMERIC = re.compile(rf"{_NUMBER}(?:\s\({_NUMBER}\))?")


class Entry(NamedTuple):
    text: str
    value: str = ""  # the number in full, for sorting and export
    mcse: str = ""
    note: str = ""  # how many runs it lacks or uses
    caution: str = ""
    finding: str = ""  # the kind of finding that marks it

    @property
    def whole(self) -> str:
        """All that a printed table shows."""
        return self.text + DAGGER * bool(self.caution) + (self.note and f" [{self.note}]")


class SheetColumn(NamedTuple):
    """`kind` is "level" for the columns that name a row, or "estimate", "number" or "text"."""

    name: str
    heading: str
    kind: str
    entries: list[Entry]
    group: str = ""  # a heading over several columns

    @property
    def title(self) -> str:
        """Both headings, for a format that has a single row of them."""
        return ": ".join(filter(None, [self.group, self.heading]))

    @property
    def numeric(self) -> bool:
        return self.kind in ("estimate", "number")


class Sheet(NamedTuple):
    columns: list[SheetColumn]
    notes: Sequence[str] = ()
    caption: str = ""

    @property
    def size(self) -> int:
        return len(self.columns[0].entries)

    @property
    def stub(self) -> list[SheetColumn]:
        """The columns that name the rows, which come first."""
        return [column for column in self.columns if column.kind == "level"]

    def rows(self) -> Iterator[tuple[Entry, ...]]:
        return zip(*(column.entries for column in self.columns), strict=True)

    def groups(self) -> list[tuple[str, range]]:
        """Each heading over several columns, with their positions; none if there is no such."""
        runs = groupby(range(len(self.columns)), lambda at: self.columns[at].group)
        spans = [(group, list(positions)) for group, positions in runs]
        found = [(group, range(at[0], at[-1] + 1)) for group, at in spans]
        return found if any(group for group, _ in found) else []

    def without_repeats(self) -> Sheet:
        """If the table fits a page, blank the first levels that a row shares with the one above."""
        lines = sum(1 + any("\n" in entry.text for entry in row) for row in self.rows())
        stub = self.stub[:-1] if lines <= ONE_PAGE else []
        columns, same = list(self.columns), [False] + [True] * (self.size - 1)
        for at, column in enumerate(stub):
            entries = column.entries
            same = [alike and entries[row] == entries[row - 1] for row, alike in enumerate(same)]
            blanked = [Entry("") if alike else e for alike, e in zip(same, entries, strict=True)]
            columns[at] = column._replace(entries=blanked)
        return self._replace(columns=columns)


def full(number: Any) -> str:
    return "" if number != number else repr(number)


def count_entry(count: int) -> Entry:
    return Entry(f"{count:,}", str(count))


def level_columns(levels: LevelSet, most: int | None = None) -> list[SheetColumn]:
    """The columns that name a row for each combination of levels."""
    return [
        SheetColumn(
            name, column_label(name), "level", [_level(name, v[at]) for v in levels.values[:most]]
        )
        for at, name in enumerate(levels.columns)
    ]


def _level(column: str, value: Any) -> Entry:
    if pd.isna(value) is True:
        return Entry("")
    return Entry(level_label(column, value), full(value) if type(value) in (int, float) else "")


def to_frame(sheet: Sheet) -> pd.DataFrame:
    """The sheet's text as a frame. `attrs` holds the sheet, for `from_frame` to recover."""
    frame = pd.DataFrame([[unmarked(e.whole) for e in row] for row in sheet.rows()])
    pairs = [(unmarked(column.group), unmarked(column.heading)) for column in sheet.columns]
    frame.columns = pd.MultiIndex.from_tuples(pairs) if sheet.groups() else [h for _, h in pairs]
    frame.attrs = {"notes": list(map(unmarked, sheet.notes)), "sheet": dumps(sheet)}
    return frame


def from_frame(frame: pd.DataFrame) -> Sheet:
    """Any frame as a sheet. Its index names the rows if it has names, or else its first column."""
    if frame.empty:
        raise ValueError("there is nothing to tabulate: the frame is empty")
    notes = frame.attrs.get("notes", [])
    notes = [notes] if isinstance(notes, str) else notes
    if "sheet" in frame.attrs:
        made = to_frame(sheet := loads(frame.attrs["sheet"]))
        if made.equals(frame) and made.attrs["notes"] == notes:
            return sheet
    index = frame.index
    levels = index.nlevels if any(index.names) or index.dtype.kind not in "iu" else 0
    columns = [_column(index.names[at] or "", index.get_level_values(at)) for at in range(levels)]
    columns += [_column(key, frame.iloc[:, at]) for at, key in enumerate(frame.columns)]
    for at in range(levels or int(len(columns) > 1)):
        columns[at] = columns[at]._replace(kind="level")
    return Sheet(columns, list(map(marked, notes)))


def _column(key: Any, values: pd.Series | pd.Index) -> SheetColumn:
    *above, name = [
        str(part) for part in (key if isinstance(key, tuple) else [key]) if part != ""
    ] or [""]
    entries = [_entry(name, value) for value in values.tolist()]
    numeric = all(NUMERIC.fullmatch(entry.text) for entry in entries if entry.text)
    heading = marked(name) if column_label(name) == name else column_label(name)
    group = ", ".join(map(marked, above))
    return SheetColumn(name, heading, "number" if numeric else "text", entries, group)


def _entry(column: str, value: Any) -> Entry:
    """A number with many digits is shown with three."""
    if isinstance(value, float) and value == value and float(f"{value:.6g}") != value:
        return Entry(f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}", full(value))
    return _level(column, value)


def dumps(sheet: Sheet) -> str:
    return json.dumps(sheet)


def loads(text: str) -> Sheet:
    columns, notes, caption = json.loads(text)
    return Sheet(
        [
            SheetColumn(name, heading, kind, [Entry(*entry) for entry in entries], group)
            for name, heading, kind, entries, group in columns
        ],
        notes,
        caption,
    )


def with_minus(entry: Entry) -> str:
    """An entry in print, where a number has a minus sign and not a hyphen."""
    number = NUMERIC.fullmatch(entry.text)
    return entry.whole.replace("-", "\N{MINUS SIGN}") if number else entry.whole
