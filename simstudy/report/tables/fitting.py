"""Fitting a table to a page: long text wraps, and a table that is still too wide comes in parts.

Lengths are in ems, and err on the wide side for the usual book faces.
"""

import heapq
import re
from functools import lru_cache
from typing import NamedTuple

from simstudy.report.maths import MATHS, WORD, plain
from simstudy.report.tables.sheets import Entry, Sheet, SheetColumn

GAP = 0.9  # between two columns
LONGEST_WORD = 8.0  # a longer one may be broken
WRAPS = (1e9, 24.0, 18.0, 14.0, 11.0, 9.0, 7.0)  # the widths at which to try wrapping text
USUAL_WRAP = {"level": 10.0, "text": 18.0}  # in a table that comes in parts
STUB_SHARE = 0.6  # of the page; more row labels than that go together in one column
NO_BREAK = "\N{NO-BREAK SPACE}"
_SETTING = re.compile(r"(?<!\S)[\w.]{1,6} = [\w.,-]{1,7}(?!\S)")
_WIDTHS = {
    **dict.fromkeys("abcdeghknopqsuvxyz", 0.56),
    **dict.fromkeys('0123456789aceszog*$/?"\N{DAGGER}\N{EN DASH}', 0.5),
    **dict.fromkeys(f" {NO_BREAK}fjrtI()", 0.39),
    **dict.fromkeys("il.,:;[]|!'", 0.28),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw-+=<>&_", 0.79),
    "m": 0.84,
}


class SheetPart(NamedTuple):
    """Some of a table's columns, beside its row labels."""

    sheet: Sheet
    widths: list[float]

    @property
    def width(self) -> float:
        return sum(self.widths) + GAP * (len(self.widths) - 1)

    def span(self, positions: range) -> float:
        return sum(self.widths[at] + GAP for at in positions) - GAP


@lru_cache(maxsize=4096)
def ems(text: str) -> float:
    slack = 0.25 * sum(len(plain(maths[0])) for maths in MATHS.finditer(text))
    return slack + sum(_WIDTHS.get(letter, 1.03) for letter in plain(text))


def words(text: str) -> list[str]:
    """The pieces between which a line may break. A short setting such as "n = 20" is one."""
    return WORD.findall(_SETTING.sub(lambda found: found[0].replace(" ", NO_BREAK), text))


def whole(sheet: Sheet, page: float) -> SheetPart | None:
    """The table in one part, if it fits."""
    for wrap in WRAPS:
        part = SheetPart(sheet, [_width(column, wrap) for column in sheet.columns])
        if part.width <= page:
            return part
    return None


def measured(sheet: Sheet, page: float) -> SheetPart:
    """The table at its usual widths, at which any one column fits beside the row labels."""
    stub = sheet.stub
    if sum(_width(column, USUAL_WRAP["level"]) + GAP for column in stub) > STUB_SHARE * page:
        sheet = sheet._replace(columns=[_merged(stub), *sheet.columns[len(stub) :]])
        widths = [min(_width(sheet.columns[0], page), 0.4 * page)]
    else:
        widths = [_width(column, USUAL_WRAP["level"]) for column in stub]
    room = page - sum(widths) - GAP * len(widths)
    others = sheet.columns[len(widths) :]
    return SheetPart(sheet, widths + [min(_width(c, USUAL_WRAP["text"]), room) for c in others])


def parts(sheet: Sheet, page: float) -> list[SheetPart]:
    """The table in as few parts as fit the page. If it saves a part, MCSEs go under values."""
    flat = _split(sheet, page)
    stacked = flat if len(flat) == 1 else _split(_stacked(sheet), page)
    return stacked if len(stacked) < len(flat) else flat


def _stacked(sheet: Sheet) -> Sheet:
    """The table with each MCSE on a line under its value."""
    columns = [
        c._replace(entries=[e._replace(text=e.text.replace(" (", "\n(")) for e in c.entries])
        if c.numeric
        else c
        for c in sheet.columns
    ]
    return sheet._replace(columns=columns)


def _split(sheet: Sheet, page: float) -> list[SheetPart]:
    if part := whole(sheet, page):
        return [part]
    sheet, widths = measured(sheet, page)
    stub = list(range(len(sheet.stub)))

    def part_of(positions: list[int]) -> SheetPart:
        columns = [sheet.columns[at] for at in stub + positions]
        return SheetPart(sheet._replace(columns=columns), [widths[at] for at in stub + positions])

    def dealt(most: int) -> list[list[int]]:
        hands: list[list[int]] = [[]]
        for at in range(len(stub), len(widths)):
            if hands[-1] and (len(hands[-1]) == most or part_of([*hands[-1], at]).width > page):
                hands.append([])
            hands[-1].append(at)
        return hands

    fewest = dealt(len(widths))
    even = dealt(-(-(len(widths) - len(stub)) // len(fewest)))
    return list(map(part_of, even if len(even) == len(fewest) else fewest))


def _width(column: SheetColumn, wrap: float) -> float:
    texts = {entry.whole for entry in column.entries}
    texts = set(heapq.nlargest(20, texts, key=len)) if column.numeric else texts
    if column.numeric:
        natural = max((ems(line) for text in texts for line in text.split("\n")), default=0)
    else:
        word = min(max((ems(w) for text in texts for w in words(text)), default=0), LONGEST_WORD)
        natural = min(max(map(ems, texts), default=0), max(wrap, word))
    heading = max(map(ems, words(column.heading)), default=0)
    # A heading takes one line if nothing need wrap, and else up to three.
    lines = 1 if wrap == WRAPS[0] else 3
    return max(natural, min(heading, LONGEST_WORD), min(ems(column.heading) / lines, wrap, 24), 1)


def _merged(stub: list[SheetColumn]) -> SheetColumn:
    rows = zip(*(column.entries for column in stub), strict=True)
    phrases = (
        ", ".join(f"{c.heading} = {e.text}" for c, e in zip(stub, row, strict=True) if e.text)
        for row in rows
    )
    return SheetColumn("cell", "Cell", "level", list(map(Entry, phrases)))
