"""A table as a picture, for the PNG and PDF that every figure has. Lengths are in inches."""

from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from simstudy.report.labels import fit, text_height
from simstudy.report.style import INK, PAGE_WIDTH, SMALL, TINY, new_figure
from simstudy.report.tables.fitting import GAP, SheetPart, parts
from simstudy.report.tables.sheets import Sheet, with_minus

MAX_ROWS = 60
MAX_COLUMNS = 30
EM = 1.27 * SMALL / 72  # the figures' font is this much wider than a book face
PADDING = 0.04
MARGIN = 0.05


def to_picture(sheet: Sheet) -> Figure:
    notes = list(sheet.notes)
    if sheet.size > MAX_ROWS or len(sheet.columns) > MAX_COLUMNS:
        notes.append("This picture shows only the start of the table; its other files hold it all.")
    columns = [c._replace(entries=c.entries[:MAX_ROWS]) for c in sheet.columns[:MAX_COLUMNS]]
    pieces = parts(Sheet(columns), PAGE_WIDTH / EM)
    width = max(3, *(EM * part.width for part in pieces))
    figure, depth = new_figure(), 0.0
    figure.set_layout_engine(None)
    for part in pieces:
        depth = _draw(figure, part, depth) + 2 * PADDING
    note = fit(" ".join(notes), width, lines=20, size=TINY)
    _write(figure, 0, depth, note, size=TINY)
    figure.set_size_inches(width + 2 * MARGIN, depth + text_height(note, TINY) + 2 * MARGIN)
    for artist in [*figure.texts, *figure.artists]:  # they were placed from the top left corner
        artist.set_transform(figure.dpi_scale_trans + _from_top(figure))
    return figure


def _from_top(figure: Figure) -> ScaledTranslation:
    return ScaledTranslation(MARGIN, figure.get_figheight() - MARGIN, figure.dpi_scale_trans)


def _draw(figure: Figure, part: SheetPart, depth: float) -> float:
    """Draw a part from `depth` down, and return the depth at which it ends."""
    sheet, widths = part.sheet.without_repeats(), [EM * width for width in part.widths]
    lefts = [0, *accumulate(width + EM * GAP for width in widths)]

    def rule(at: range, depth: float, weight: float) -> None:
        ends = [lefts[at[0]], lefts[at[-1]] + widths[at[-1]]]
        figure.add_artist(Line2D(ends, [-depth] * 2, color=INK, linewidth=weight))

    def row(texts: list[str], depth: float, foot: bool = False) -> float:
        fitted = [
            "\n".join(fit(line, room + 0.05, 12) for line in text.split("\n"))
            for text, room in zip(texts, widths, strict=True)
        ]
        height = max(map(text_height, fitted))
        for at, text in enumerate(fitted):
            right, drop = sheet.columns[at].numeric, foot * (height - text_height(text))
            x = lefts[at] + right * widths[at]
            _write(figure, x, depth + PADDING + drop, text, ha="right" if right else "left")
        return depth + height + 1.5 * PADDING

    everything = range(len(widths))
    rule(everything, depth, 0.8)
    groups = [(fit(text, EM * part.span(at)), at) for text, at in sheet.groups() if text]
    height = max((text_height(text) + 1.5 * PADDING for text, _ in groups), default=0)
    for text, at in groups:
        _write(figure, lefts[at[0]] + EM * part.span(at) / 2, depth + PADDING, text, ha="center")
        rule(at, depth + height, 0.4)
    depth = row([column.heading for column in sheet.columns], depth + height, foot=True)
    rule(everything, depth, 0.5)
    for entries in sheet.rows():
        depth = row(list(map(with_minus, entries)), depth)
    rule(everything, depth, 0.8)
    return depth


def _write(figure: Figure, x: float, depth: float, text: str, **look: Any) -> None:
    if text:
        figure.text(x, -depth, text, {"size": SMALL, "va": "top"} | look)
