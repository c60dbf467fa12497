"""Summaries as text, with only the digits that their Monte Carlo errors justify."""

import math
import shutil
import textwrap
from collections.abc import Iterator
from typing import Any
from unicodedata import combining, east_asian_width

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells
from simstudy.analysis.columns import RESULT_COLUMNS

MISSING = "NA"
GAP = "  "
LABEL_WIDTH = 40
Column = list[str]  # A heading, then the entries, all of one width.


def format_estimate(value: float, mcse: float) -> str:
    """`value (mcse)`: the MCSE to two significant digits, and the value to the same place."""
    if pd.isna(value):
        return MISSING
    if pd.isna(mcse) or not math.isfinite(mcse) or not math.isfinite(value):
        return f"{value + 0.0:.4g} ({MISSING})"
    if mcse == 0:
        return f"{value + 0.0:.{15 if float(value).is_integer() and abs(value) < 1e9 else 6}g} (0)"
    place = _exponent(mcse, digits=2) - 1
    rounded = round(float(value), -place) + 0.0  # Adding zero turns -0.0 into 0.0.
    size = _exponent(max(abs(rounded), mcse), digits=15)
    place = max(place, size - 14)  # A float has no more digits to give.
    if -5 < size < 6 and place > -10:
        decimals = max(-place, 0)
        return f"{rounded:.{decimals}f} ({round(float(mcse), -place):.{decimals}f})"
    return f"{rounded:.{max(size - place, 0)}e} ({mcse:.1e})"


def _exponent(number: float, digits: int) -> int:
    """The power of ten of a number once it is rounded to so many significant digits."""
    return int(f"{number:.{digits - 1}e}".partition("e")[2])


def format_summary(summary: pd.DataFrame, *, width: int | None = None, max_rows: int = 30) -> str:
    """A summary as tables for a terminal `width` columns wide, of at most `max_rows` cells each.

    A few cells stand side by side, with a line a measure. More cells get a line each, and the
    measures are dealt into as many tables as the width needs.
    """
    if summary.empty:
        return "There is nothing to summarize."
    width = width or shutil.get_terminal_size((100, 24)).columns
    named = summary["estimand"].notna()
    sections = [_section(part, width, max_rows) for part in (summary[~named], summary[named])]
    notes = ["In brackets: the Monte Carlo standard error."]
    defined = set(summary["measure"][summary["value"].notna()])
    if percent := sorted(defined & {"model_se_error", "precision_gain"}):
        notes.append(f"In per cent: {', '.join(percent)}.")
    if any(name == "precision_gain" or name.endswith("_difference") for name in defined):
        notes.append("Gains and differences are paired with the reference, whose own are 0.")
    if any(" failed]" in section for section in sections):
        notes.append("[n failed]: the runs lost to that measure, in its own cell or the reference.")
    return "\n\n".join([*filter(None, sections), textwrap.fill(" ".join(notes), width)])


def _section(summary: pd.DataFrame, width: int, max_rows: int) -> str:
    if summary.empty:
        return ""
    cells, cell = find_cells(summary, [name for name in summary if name not in RESULT_COLUMNS])
    counts = summary.groupby(cell).agg(n_ok=("n_ok", "max"), n_failed=("n_failed", "min"))
    failed = counts["n_failed"].to_numpy()
    chosen = _choose(cell, failed, max_rows)
    cells = cells.loc[:, cells.notna().any()]
    fixed = [name for name in cells if cells[name].nunique(dropna=False) == 1]
    keys = [
        [_label(name), *map(_label, cells[name].take(chosen))] for name in cells.drop(columns=fixed)
    ]
    tallies = [[name, *map(str, counts[name].take(chosen))] for name in counts]
    measures = list(_measures(summary, cell, chosen, failed))
    measures.sort(key=lambda column: column[0] != "data_sets")  # It belongs beside the counts.
    tables = _side_by_side([*keys, *tallies, *measures], width) or _panels(
        keys, tallies, measures, width
    )
    heading = ", ".join(f"{_label(name)} = {_label(cells[name].iloc[0])}" for name in fixed)
    lines = [textwrap.fill(heading, width), tables]
    if len(chosen) < len(cells):
        cut = f"Showing {len(chosen):,} of {len(cells):,} cells"
        if failed.any():
            cut += f"; {np.count_nonzero(failed):,} cells have failures, {failed.sum():,} in all"
        lines.append(textwrap.fill(cut + ".", width))
    return "\n".join(filter(None, lines))


def _choose(cell: np.ndarray, failed: np.ndarray, max_rows: int) -> np.ndarray:
    """The first cells of the summary; if not all fit, up to half are those that failed most."""
    in_order = pd.unique(cell)
    worst = in_order[np.argsort(-failed[in_order], kind="stable")][: max_rows // 2]
    wanted = pd.unique(np.concatenate([worst[failed[worst] > 0], in_order]))[:max_rows]
    return in_order[np.isin(in_order, wanted)]


def _measures(
    summary: pd.DataFrame, cell: np.ndarray, chosen: np.ndarray, failed: np.ndarray
) -> Iterator[Column]:
    """A column for each measure that is defined in one of the chosen cells."""
    rows = summary[list(RESULT_COLUMNS)].assign(cell=cell)[np.isin(cell, chosen)]
    for name, part in rows.groupby("measure", sort=False, observed=True):
        if part["value"].isna().all():
            continue
        entries = {}
        for row in part.itertuples():
            text = format_estimate(row.value, row.mcse)
            if name == "data_sets":
                text = f"{row.value:.0f}"
            lost = f" [{row.n_failed} failed]" if row.n_failed > failed[row.cell] else ""
            entries[row.cell] = text + lost
        yield [_label(name), *(entries.get(number, "") for number in chosen)]


def _side_by_side(lines: list[Column], width: int) -> str:
    """A line a measure and a column a cell; nothing if that is too wide."""
    headings, *cells = map(list, zip(*lines, strict=True))
    columns = [_padded(headings, left=True), *map(_padded, cells)]
    return _joined(columns) if _width(columns) <= width else ""


def _panels(keys: list[Column], tallies: list[Column], measures: list[Column], width: int) -> str:
    """A line a cell, with the cell's levels and its failures repeated in every table."""
    stub = [_padded(column, left=True) for column in keys]
    any_failed = any(count != "0" for count in tallies[1][1:])
    repeated = [*stub, _padded(tallies[1])] if any_failed else stub
    panels = [[*stub, *map(_padded, tallies)]]
    for column in map(_padded, measures):
        if _width([*panels[-1], column]) > width:
            panels.append(list(repeated))
        panels[-1].append(column)
    return "\n\n".join(map(_joined, panels))


def _label(level: Any) -> str:
    """A level or a name on one line, with no control codes for the terminal to obey."""
    if level is None or pd.isna(level) is True:
        return "-"
    text = f"{level:.12g}" if isinstance(level, float) else str(level)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    keep = (LABEL_WIDTH - 3) // 2
    return text if len(text) <= LABEL_WIDTH else f"{text[:keep]}...{text[-keep:]}"


def _length(text: str) -> int:
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _padded(column: Column, left: bool = False) -> Column:
    widest = max(map(_length, column))
    fills = [" " * (widest - _length(text)) for text in column]
    return [text + fill if left else fill + text for text, fill in zip(column, fills, strict=True)]


def _width(columns: list[Column]) -> int:
    return _length(GAP.join(column[0] for column in columns))


def _joined(columns: list[Column]) -> str:
    return "\n".join(GAP.join(line).rstrip() for line in zip(*columns, strict=True))
