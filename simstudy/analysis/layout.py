"""Cells and measures laid out as tables of text that fit a terminal."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from tabulate import tabulate
from wcwidth import wcswidth

from simstudy.analysis.digits import format_estimate
from simstudy.analysis.view import SummaryView

GAP = 2  # Between the columns of tabulate's plain format.
LABEL_WIDTH = 40
NARROWEST_CELL = 7  # As in "  1 (0)".
FOUND, CAUTION, LOST = "*", "!", "["
Entries = list[str]  # A heading, then an entry for each cell.


class Section:
    """A table of the cells in the mask `among`, at most `max_rows` of them.

    The numbers in the `marked` rows of the summary get a star. With `power_apart`, `power` is left
    blank where it is the type I error.
    """

    def __init__(
        self,
        view: SummaryView,
        among: np.ndarray,
        marked: np.ndarray,
        max_rows: int,
        power_apart: bool = False,
    ) -> None:
        self.view, self.among, self.marked, self.power_apart = view, among, marked, power_apart
        self.signs: set[str] = set()  # Those that the entries have used, for a legend.
        self.cautioned = (view.caution != "") & ~(np.isnan(view.value) & (view.n_ok > 0))
        counts = np.zeros((3, len(among)), np.int64)
        counts[1:] = np.iinfo(np.int64).max
        np.maximum.at(counts[0], view.cell, view.n_ok)
        np.minimum.at(counts[1], view.cell, view.n_failed)
        np.minimum.at(counts[2], view.cell, view.n_excluded)
        self.counts = dict(zip(("n_ok", "n_failed", "n_excluded"), counts, strict=True))
        self.chosen = self._choose(max_rows)
        varying = view.varying(among)
        self.keys = [self._levels(name) for name in varying]
        fixed = [self._levels(name) for name in view.codes if name not in varying]
        self.fixed = [f"{name} = {level}" for name, level, *_ in fixed if level != "-"]
        self.tallies = [[name, *map(str, n[self.chosen])] for name, n in self.counts.items()]
        if not self.counts["n_excluded"][among].any():
            self.tallies.pop()

    def _choose(self, max_rows: int) -> np.ndarray:
        """The first cells; if not all fit, up to half are those with most failures or marks."""
        view = self.view
        in_order = pd.unique(view.cell)
        in_order = in_order[self.among[in_order]]
        notable = np.bincount(view.cell, self.cautioned + self.marked / len(view.measures))
        notable = notable + self.counts["n_failed"]
        first = in_order[np.argsort(-notable[in_order], kind="stable")][: max_rows // 2]
        wanted = pd.unique(np.concatenate([first[notable[first] > 0], in_order]))[:max_rows]
        return in_order[np.isin(in_order, wanted)]

    def _levels(self, name: str) -> Entries:
        codes = self.view.codes[name][self.chosen].tolist()
        levels = ["-" if code < 0 else self.view.level(name, code) for code in codes]
        return [shortened(text) for text in [self.view.label(name), *levels]]

    def has(self, measure: str) -> bool:
        """Whether a measure has a value in one of the cells, or a loss of its own to show."""
        view, rows = self.view, self._rows(measure)
        at = rows[rows >= 0]
        lost_alone = view.n_failed[at] > self.counts["n_failed"][view.cell[at]]
        return bool((~np.isnan(view.value[at]) | (lost_alone & self.cautioned[at])).any())

    def _rows(self, measure: str) -> np.ndarray:
        """Each chosen cell's row of a measure in the summary; -1 where nothing is to be shown."""
        view, rows = self.view, self.view.rows(measure)
        if self.power_apart and measure == view.built_in("power"):
            rows[view.rows(view.built_in("type_1_error")) >= 0] = -1
        return rows[self.chosen]

    def _columns(self, measures: Sequence[str], brackets: bool = True) -> list[Entries]:
        return [
            [shortened(name), *(self._entry(row, brackets) for row in self._rows(name).tolist())]
            for name in measures
        ]

    def _entry(self, row: int, brackets: bool) -> str:
        if row < 0:
            return ""
        view = self.view
        text = format_estimate(view.value[row], view.mcse[row])
        if not brackets or view.measures[view.measure[row]] == "data_sets":
            text = text.partition(" ")[0]
        for name, counts in (("failed", view.n_failed), ("excluded", view.n_excluded)):
            if counts[row] > self.counts[f"n_{name}"][view.cell[row]]:
                text += f" [{counts[row]} {name}]"
        marks = CAUTION * bool(self.cautioned[row]) + FOUND * bool(self.marked[row])
        self.signs.update(marks, LOST * (" failed]" in text))
        return marks + text

    def side_by_side(self, measures: Sequence[str], width: int) -> str | None:
        """A line a measure and a column a cell; None if that is too wide."""
        if len(self.chosen) * NARROWEST_CELL > width:
            return None
        lines = [*self.keys, *self.tallies, *self._columns(measures)]
        columns = [list(cell) for cell in zip(*lines, strict=True)]
        return self._framed([_table(columns, 1)], width) if _width(columns) <= width else None

    def panels(self, measures: Sequence[str], width: int) -> str:
        """A line a cell, in as many tables as the width needs; each has the levels and losses."""
        losses = [tally for tally in self.tallies[1:] if set(tally[1:]) != {"0"}]
        panels = [[*self.keys, *self.tallies]]
        for column in self._columns(measures):
            if _width([*panels[-1], column]) > width:
                panels.append([*self.keys, *losses])
            panels[-1].append(column)
        return self._framed([_table(panel, len(self.keys)) for panel in panels], width)

    def one_table(self, measures: Sequence[str], needed: int, width: int) -> tuple[str, list[str]]:
        """A line a cell, with the first measures that fit; and the measures left out.

        If fewer than `needed` fit with their MCSEs, a last line gives each one's largest MCSE.
        """
        same = [tally for tally in self.tallies if np.ptp(self.counts[tally[0]][self.among]) == 0]
        stub = [*self.keys, *(tally for tally in self.tallies if tally not in same)]
        columns = self._columns(measures)
        if _width([*stub, *columns[:needed]]) > width and len(self.chosen) > 1:
            widest = max(self.keys, key=lambda column: _width([column]))
            stub = [[*column, "max MCSE" * (column is widest)] for column in stub]
            columns = self._columns(measures, brackets=False)
            for name, column in zip(measures, columns, strict=True):
                rows = self._rows(name)
                present = rows[rows >= 0]
                errors = self.view.mcse[present]
                largest = np.fmax.reduce(errors)
                column.append(f"({format_estimate(largest, largest).partition(' ')[0]})")
        kept: dict[str, Entries] = {}
        for name, column in zip(measures, columns, strict=True):
            if not kept or _width([*stub, *kept.values(), column]) <= width:
                kept[name] = column
        table = _table([*stub, *(kept[n] for n in self.view.measures if n in kept)], len(self.keys))
        counts = [f"{name} = {count}" for name, count, *_ in same]
        return self._framed([table], width, counts), [name for name in measures if name not in kept]

    def _framed(self, tables: list[str], width: int, counts: Sequence[str] = ()) -> str:
        lines = [textwrap.fill(", ".join([*self.fixed, *counts]), width), "\n\n".join(tables)]
        if len(self.chosen) < (cells := self.among.sum()):
            cut, failed = (
                f"Showing {len(self.chosen):,} of {cells:,} cells",
                self.counts["n_failed"],
            )
            if (failed := failed[self.among]).any():
                cut += f"; {np.count_nonzero(failed):,} have failures, {failed.sum():,} in all"
            lines.append(textwrap.fill(cut + ".", width))
        return "\n".join(filter(None, lines))


def printable(text: str) -> str:
    """Text on one line, with no control codes for the terminal to obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str) -> str:
    """A level or a name, printable and of a width that a table can hold."""
    text, keep = printable(text), (LABEL_WIDTH - 3) // 2
    return text if len(text) <= LABEL_WIDTH else f"{text[:keep]}...{text[-keep:]}"


def _width(columns: list[Entries]) -> int:
    return sum(max(map(wcswidth, column)) + GAP for column in columns) - GAP


def _table(columns: list[Entries], left: int) -> str:
    """The first `left` columns are flush left, and the numbers flush right."""
    aligned = ["left"] * left + ["right"] * (len(columns) - left)
    lines = list(zip(*columns, strict=True))
    return tabulate(lines, tablefmt="plain", colalign=aligned, disable_numparse=True)
