"""A figure of equal panels, sized from what they must hold. Lengths are in inches."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.report.labels import fit, fit_apart, fit_axis_label, text_height, text_width
from simstudy.report.levels import LevelSet, level_label, phrase
from simstudy.report.limits import MAX_PANELS, at_most
from simstudy.report.maths import MATHS, marked
from simstudy.report.style import PAGE_WIDTH, SMALL, TITLE, new_figure

Titles = str | Mapping[Any, str] | None


class Panels:
    """A panel for each level, in rows that fill a page, or pass it if the panels need more.

    `width` is the least that a panel's plotting area needs; the attribute is what it gets.
    `beside` is the room for labels beside each panel, and `margin` the room beside each row.
    Few panels stretch to `widest`.
    """

    def __init__(
        self,
        levels: LevelSet,
        width: float,
        *,
        beside: float = 0.6,
        margin: float = 0.3,
        titles: Titles = None,
        widest: float = 4.2,
    ) -> None:
        at_most(MAX_PANELS, levels.size, "panels")
        names = _titles(levels, titles)
        width = max(width, min(3, max(text_width(name, TITLE) for name in names) / 3))
        page = PAGE_WIDTH * (1 if levels.size <= 6 else 1.4)
        self.columns = _columns(levels, max(1, int((page - margin) / (width + beside))))
        self.rows = math.ceil(levels.size / self.columns)
        roomy = min((PAGE_WIDTH - margin) / self.columns - beside, max(widest, 1.5 * width))
        self.width = max(width, roomy)
        self.page_width = self.columns * (self.width + beside) + margin
        room = self.width + beside / 2
        self.size = TITLE if max(text_width(name, TITLE) for name in names) <= room else SMALL
        packed = None if titles else _packed(levels, room, self.size)
        self.titles = packed or fit_apart(names, self.width, 6, self.size)

    def draw(self, height: float, under: float, **shared: Any) -> tuple[Figure, list[Axes]]:
        """The figure and its panels, each `height` tall, with room `under` them for labels."""
        above = max(text_height(title, self.size) + 0.15 if title else 0 for title in self.titles)
        ragged = 2 if len(self.titles) % self.columns else 1  # two rows then end a column
        figure = new_figure(self.page_width, self.rows * (height + above) + ragged * under + 0.1)
        grid = list(figure.subplots(self.rows, self.columns, squeeze=False, **shared).flat)
        for spare in grid[len(self.titles) :]:
            spare.remove()
        for axes, title in zip(grid, self.titles, strict=False):
            # A fixed y spares matplotlib a search at every draw.
            axes.set_title(title, y=1, size=self.size)
        return figure, grid[: len(self.titles)]

    def label(self, grid: list[Axes], across: str, up: str, height: float) -> None:
        """Label the axes along the bottom and the left of the figure."""
        across, up = fit_axis_label(across, self.width + 0.15), fit_axis_label(up, height)
        for index, axes in enumerate(grid):
            axes.set_xlabel(across * self.ends_column(index))
            axes.set_ylabel(up * self.starts_row(index))

    def starts_row(self, index: int) -> bool:
        return index % self.columns == 0

    def ends_column(self, index: int) -> bool:
        return index + self.columns >= len(self.titles)


def panel_keys(levels: LevelSet) -> list[Any]:
    """How a caller names each panel: by its level, or by a tuple of levels."""
    return [values[0] if len(values) == 1 else values for values in levels.values]


def in_order_of(titles: Titles, levels: LevelSet) -> LevelSet:
    """Panels come in the order of their titles, where those are given one by one."""
    if not isinstance(titles, Mapping):
        return levels
    rank = {key: position for position, key in enumerate(titles)}
    order = np.argsort([rank.get(key, len(rank)) for key in panel_keys(levels)], kind="stable")
    return LevelSet(
        levels.columns, order.argsort()[levels.codes], [levels.values[i] for i in order]
    )


def _columns(levels: LevelSet, most: int) -> int:
    """How many panels go in a row, up to `most`.

    If it can, each row holds one level of the first factors. Otherwise the rows are about equal.
    """
    rows = math.ceil(levels.size / most)
    for depth in range(1, len(levels.columns) if rows > 1 else 0):
        lengths = set(Counter(str(values[:depth]) for values in levels.values).values())
        if len(lengths) == 1 and most / 2 <= (length := lengths.pop()) <= most:
            return length
    return math.ceil(levels.size / rows)


def _packed(levels: LevelSet, room: float, size: float) -> list[str] | None:
    """Titles whose lines break only between factors; None if one factor's level is too long."""
    titles = []
    for values in levels.values:
        lines: list[str] = []
        for part in filter(None, (phrase([p]) for p in zip(levels.columns, values, strict=True))):
            if text_width(part, size) > room:
                return None
            if lines and text_width(f"{lines[-1]}, {part}", size) <= room:
                part = f"{lines.pop()}, {part}"
            lines.append(part)
        titles.append("\n".join(fit(line, math.inf) for line in lines))
    return titles


def _titles(levels: LevelSet, titles: Titles) -> list[str]:
    if isinstance(titles, str):
        return [_filled(marked(titles), levels.columns, values) for values in levels.values]
    given = titles or {}
    return [
        marked(given[key]) if key in given else usual
        for key, usual in zip(panel_keys(levels), levels.phrases(), strict=True)
    ]


def _filled(template: str, columns: list[str], values: tuple[Any, ...]) -> str:
    """Fill in a template such as "Decay {}". Inside mathematics, only an empty {} is filled."""
    braces = re.compile(r"\{\}|[{}]")
    template = MATHS.sub(lambda m: braces.sub(lambda b: (b[0] * 2)[:2], m[0]), template)
    return template.format(*map(level_label, columns, values, strict=True))
