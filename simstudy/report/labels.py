"""Fitting users' text into the room that a figure has for it. Lengths are in inches."""

import math
import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Locator, MaxNLocator, MultipleLocator, ScalarFormatter

from simstudy.report.maths import MATHS, OPEN, WORD, marked, plain
from simstudy.report.style import BACKING, FONT, MUTED, SMALL, TINY

ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def text_width(text: str, size: float = SMALL) -> float:
    """The width of a name, or of what `fit` made of it."""
    return _width(marked(text), size)


def text_height(text: str, size: float = SMALL) -> float:
    return 1.3 * size / 72 * (text.count("\n") + 1)


def fit(text: str, room: float, lines: int = 3, size: float = SMALL) -> str:
    """`text` wrapped to `room`, less its middle if `lines` lines are too few.

    Only what `maths.marked` has marked is drawn as mathematics.
    """
    # A setting such as "n = 20", or a name such as "model 2", is broken only when it has to be.
    text = " ".join(text.split())
    tied = re.sub(r" (?== )|(?<= =) |(?<=\w) (?=\d)", "\N{NO-BREAK SPACE}", text)
    text = tied if all(_width(word, size) <= room for word in WORD.findall(tied)) else text
    if OPEN in text:
        text = _wrap_maths(text, room, size)
    elif _width(text, size) > room:
        letters = int(len(text) * room / _width(text, size)) + 2
        while letters > 1 and _width(_wrap(text, letters, lines), size) > room:
            letters -= 1
        text = _wrap(text, letters, lines)
    return MATHS.sub(_drawable, text.replace("\N{NO-BREAK SPACE}", " ").replace("$", r"\$"))


def fit_apart(names: Sequence[str], room: float, lines: int, size: float = SMALL) -> list[str]:
    """`fit` for each name. If cutting would make two alike, drop the words that all share."""
    texts = [fit(name, room, lines, size) for name in names]
    if len(set(texts)) == len(set(names)):
        return texts
    words = [name.split() for name in names]
    shared = set.intersection(*map(set, words)) - {"="}
    kept = (
        " ".join(ELLIPSIS if common else " ".join(run) for common, run in runs)
        for runs in (groupby(name, shared.__contains__) for name in words)
    )
    return [fit(name, room, lines, size) for name in kept]


def fit_axis_label(text: str, room: float) -> str:
    return fit(text, room, 2, FONT)


class Ticks:
    """Names along the x axis, `slot` apart: upright if they fit whole, and else turned."""

    def __init__(self, names: Sequence[str], slot: float) -> None:
        self.count = len(names)
        self.positions = range(self.count)
        self.texts = [fit(name, slot - 0.04) for name in names]
        self.turned = any(
            text.split() != fit(name, math.inf).split()
            for text, name in zip(self.texts, names, strict=True)
        )
        if self.turned:
            self.positions, self.texts = _stacked(names, slot, 1.8)
        self.height = max(map(text_width if self.turned else text_height, self.texts))

    def draw(self, axes: Axes, labelled: bool = True) -> None:
        axes.set_xticks(self.positions, self.texts, rotation=90 if self.turned else 0)
        axes.tick_params(labelbottom=labelled)
        axes.set_xlim(-0.5, self.count - 0.5)


class RowNames:
    """Names down the y axis, `slot` apart, the first at the top."""

    def __init__(self, names: Sequence[str], slot: float) -> None:
        self.count = len(names)
        self.positions, self.texts = _stacked(names, slot, 2.2)
        self.width = max(map(text_width, self.texts))

    def draw(self, axes: Axes, labelled: bool = True) -> None:
        axes.set_yticks(self.positions if labelled else [], self.texts if labelled else [])
        axes.set_ylim(self.count - 0.5, -0.5)


def _stacked(names: Sequence[str], slot: float, room: float) -> tuple[range, list[str]]:
    """The positions and texts of names that stand `slot` apart, like lines on a page.

    If they would overlap, only every second or third name, and so on, is kept.
    """
    positions = range(0, len(names), math.ceil(text_height("") / slot))
    lines = max(1, min(3, int(slot / text_height(""))))
    named = names[:: positions.step]
    if len({fit(name, room, lines) for name in named}) < len(set(named)):
        room *= 2
    return positions, fit_apart(named, room, lines)


class NumberTicks(ScalarFormatter):
    """Tick labels that each show their power of ten.

    Matplotlib writes it once in a corner, where it is overlooked or runs into a title.
    """

    def __call__(self, x: float, pos: int | None = None) -> str:
        plain = super().__call__(x, pos)
        if super().get_offset() and plain.strip("0."):
            return compact(x, 8)
        return "0" if super().get_offset() else plain

    def get_offset(self) -> str:
        return ""


def compact(value: float, digits: int) -> str:
    """A number for an axis: 0.25, 1000, or 2.5 times a raised power of ten."""
    if value == 0 or 1e-4 <= abs(value) < 1e4:
        return f"{value:.{digits}g}".replace("-", "\N{MINUS SIGN}")
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):.{digits}g}\N{MULTIPLICATION SIGN}"
    return "\N{MINUS SIGN}" * bool(value < 0) + f"{factor}10{str(int(exponent)).translate(RAISED)}"


def space_x_ticks(axes: Axes, width: float) -> None:
    """Give an x axis that is `width` long as many ticks as have room. Set its limits first."""
    formatter = NumberTicks()
    axes.xaxis.set_major_formatter(formatter)
    low, high = axes.get_xlim()
    for bins in range(6, 1, -1):
        locator: Locator = MaxNLocator(bins, steps=[1, 2, 5, 10])
        values = list(locator.tick_values(low, high))
        step, needed = values[1] - values[0], max(map(text_width, formatter.format_ticks(values)))
        room = width * step / (high - low)
        if needed + 0.1 < room:
            break
    else:  # the least step with a single digit that leaves them room
        least = step * (needed + 0.1) / room
        unit = 10 ** math.floor(math.log10(least))
        locator = MultipleLocator(unit * math.ceil(least / unit))
    axes.xaxis.set_major_locator(locator)


def say_why_empty(
    axes: Axes, words: str, *, x: float | None = None, y: float | None = None
) -> None:
    """Write in the middle of an empty column at `x`, or of an empty row at `y`."""
    look: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "color": MUTED,
        "size": TINY,
        "in_layout": False,
    }
    look["bbox"] = BACKING
    if x is not None:
        axes.text(x, 0.5, words, look, transform=axes.get_xaxis_transform(), rotation=90)
    elif y is not None:
        axes.text(0.5, y, words, look, transform=axes.get_yaxis_transform())


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a legend under the panels, where it can hide nothing, and grow the figure to hold it."""
    if not entries:
        return
    width, height = figure.get_size_inches()
    texts = [fit(text, min(width - 0.8, 2.8)) for _, text in entries]
    widths = [text_width(text) + 0.6 for text in texts]
    # The fewest rows that fit. Matplotlib fills a legend column by column.
    fits = (
        count
        for count in range(len(texts), 0, -1)
        if sum(part.max() for part in np.array_split(widths, count)) < width
    )
    columns = next(fits, 1)
    columns = math.ceil(len(texts) / math.ceil(len(texts) / columns))
    handles = [handle for handle, _ in entries]
    blanks = [" "] * len(texts)  # matplotlib would leave out a text that starts with "_"
    legend = figure.legend(
        handles, blanks, loc="outside lower center", ncols=columns, handlelength=2.4
    )
    for place, text in zip(legend.get_texts(), texts, strict=True):
        place.set_text(text)
    figure.set_size_inches(width, height + legend.get_window_extent().height / figure.dpi + 0.08)


def _width(text: str, size: float) -> float:
    lines = plain(text).split("\n")
    spacing = 2 * sum(len(re.findall("[=+<>-]", maths)) for maths in MATHS.findall(text))
    return size / 72 * (max(sum(map(_advance, line)) for line in lines) + 0.2 * spacing)


def _wrap_maths(text: str, room: float, size: float) -> str:
    """Break between words, but never inside mathematics, and cut nothing."""
    lines: list[str] = []
    for word in WORD.findall(text):
        if lines and _width(f"{lines[-1]} {word}", size) <= room:
            word = f"{lines.pop()} {word}"
        lines.append(word)
    return "\n".join(lines)


def _drawable(maths: re.Match[str]) -> str:
    """Mathematics for matplotlib; in plain letters, if it is TeX that matplotlib lacks."""
    try:
        MathTextParser("path").parse(f"${maths[1]}$")
    except ValueError:
        return plain(maths[0])
    return f"${maths[1]}$"


@lru_cache(maxsize=4096)
def _advance(letter: str) -> float:
    """The room that a letter takes in a word, as a share of the font's size."""
    font = FontProperties(family=["DejaVu Sans"], size=100)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{letter}|", "||")
    )
    return (with_it - without) / 100


def _wrap(text: str, letters: int, lines: int) -> str:
    wrapped = textwrap.wrap(text, letters)
    if len(wrapped) > lines:
        # Labels that are alike tend to differ at one end, so both ends stay.
        head = text[: (letters - 1) // 2] if lines == 1 else ""
        tail = text[len(text) - (letters - len(head) - 1) :]
        wrapped = [*wrapped[: lines - 1], head + ELLIPSIS + tail]
    return "\n".join(wrapped)
