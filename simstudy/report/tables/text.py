"""A table as Markdown or CSV."""

import csv
import io
import re

from tabulate import tabulate

from simstudy.report.maths import MATHS, plain
from simstudy.report.tables.formulas import inert
from simstudy.report.tables.sheets import NUMERIC, Sheet, SheetColumn

_MARKUP = re.compile(r"[\\`*<>|$&~\]]|(?<![^\W_])_|_(?![^\W_])|^#")


def to_markdown(sheet: Sheet) -> str:
    table = tabulate(
        [[_markdown(entry.whole) for entry in row] for row in sheet.rows()],
        [_markdown(column.title) for column in sheet.columns],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["right" if column.numeric else "left" for column in sheet.columns],
    )
    blocks = [_markdown(sheet.caption), table, _markdown(" ".join(sheet.notes))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown(text: str) -> str:
    pieces = MATHS.split(re.sub(r"[\s\0-\x1f\x7f]+", " ", text))
    return "".join(
        "${}$".format(piece.replace("|", r"\vert "))
        if index % 2
        else _MARKUP.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def to_csv(sheet: Sheet) -> str:
    """Numbers in full, with each Monte Carlo error in a column of its own."""
    content = io.StringIO()
    columns = [part for column in sheet.columns for part in _csv_columns(column)]
    csv.writer(content).writerows(zip(*columns, strict=True))
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return "\ufeff" + content.getvalue()


def _csv_columns(column: SheetColumn) -> list[list[str]]:
    title, entries = _csv_text(column.title), column.entries
    if column.kind != "estimate":
        return [[title, *(entry.value or _csv_text(entry.text) for entry in entries)]]
    parts = [[title, *(e.value for e in entries)], [f"{title} MCSE", *(e.mcse for e in entries)]]
    if any(entry.note for entry in entries):
        parts.append([f"{title} runs, if not all", *(e.note.replace(",", "") for e in entries)])
    if any(entry.caution for entry in entries):
        parts.append([f"{title} caution", *(_csv_text(e.caution) for e in entries)])
    return parts


def _csv_text(marked: str) -> str:
    """Plain text that is safe in a spreadsheet. A negative number stays a number."""
    text = plain(marked)
    return text if NUMERIC.fullmatch(text) else inert(text)
