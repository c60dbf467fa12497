"""The figures that suit a design, for a study that draws none of its own."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.outputs import METHOD_OUTPUTS
from simstudy.report.levels import Levels, levels_of, numbers
from simstudy.report.stored import Stored

MAX_SIDE = 500
MAX_LINES = 8
MAX_MEASURES = 6
MAX_PANELS = 12
MAX_NAMED = 30  # rows or boxes of one panel
MAX_CELLS = 180  # in a figure that names each cell
MAX_REPLICATES = 2_000  # behind a figure of single runs
MAX_RUNS = 200_000


class Choice(NamedTuple):
    name: str
    caption: str
    function: Callable[[], Any]


class Design(NamedTuple):
    """How some cells of the summary differ: in the method, and in scenario or estimand."""

    methods: Levels
    scenarios: Levels
    dimensions: list[Levels]  # factors that are crossed, or groups of those that are not

    @classmethod
    def of(cls, cells: pd.DataFrame, stored: Stored) -> "Design":
        methods, generators, estimand = (
            [name for name in names if _tells_apart(name, cells, stored.summary)]
            for names in (stored.keys("method"), stored.keys("generator"), ["estimand"])
        )
        dimensions = [
            dimension
            for names in (generators, estimand, methods)
            for dimension in _dimensions(cells, names)
            if dimension.size > 1
        ]
        return cls(levels_of(cells, methods), levels_of(cells, generators + estimand), dimensions)

    def rows_and_panels(self) -> tuple[list[str], list[str]] | None:
        """Columns for naming each cell in a few panels, if the cells are few enough."""
        rows, panels = self.methods, self.scenarios
        if rows.size == 1:
            rows, panels = panels, rows
        few = rows.size <= MAX_NAMED and panels.size <= MAX_PANELS
        if few and rows.size * panels.size <= MAX_CELLS:
            return rows.columns or ["method"], panels.columns
        return None


def choose(stored: Stored) -> Iterator[Choice]:
    """At most eight figures: the spread of the runs, the main measures, and the intervals."""
    targets = _targets(stored)
    yield from _boxes(stored, list(targets))
    for measure, target in targets.items():
        yield _of_measure(_cells(stored, measure), measure, target, stored)
    yield from _zips(stored)


def _tells_apart(column: str, cells: pd.DataFrame, summary: pd.DataFrame) -> bool:
    """A figure names its one method too, if the study has others."""
    return cells[column].notna().any() and summary[column].nunique(dropna=False) > 1


def _dimensions(cells: pd.DataFrame, names: list[str]) -> list[Levels]:
    apart, together = [levels_of(cells, name) for name in names], levels_of(cells, names)
    crossed = np.prod([float(factor.size) for factor in apart]) <= 1.25 * together.size
    return apart if crossed else [together]


def _cells(stored: Stored, measure: str) -> pd.DataFrame:
    """A measure's cells, less those of methods that lack its inputs; none if it has no value."""
    cells = stored.summary[stored.summary["measure"] == measure]
    known = np.isfinite(numbers(cells, "value"))
    failed = (cells["n_ok"] == 0) & cells["estimand"].isin(cells["estimand"][known])
    return cells[known | failed]


def _targets(stored: Stored) -> dict[str, float | None]:
    """The measures to draw, each with the value that it should have, if there is one."""
    targets = {"bias": 0, "empirical_se": None, "coverage": stored.study["level"], "power": None}
    targets |= dict.fromkeys(stored.metrics)
    present = [measure for measure in targets if len(_cells(stored, measure))]
    return {measure: targets[measure] for measure in present[:MAX_MEASURES]}


def _of_measure(cells: pd.DataFrame, measure: str, target: float | None, stored: Stored) -> Choice:
    design = Design.of(cells, stored)
    if named := design.rows_and_panels():
        plot = partial(
            _plot, "lollipop", cells, measure, y=named[0], col=named[1], target=target or 0
        )
        caption = f"{measure} in each cell, with its 95% Monte Carlo interval."
        return Choice(f"lollipop_{_slug(measure)}", caption, plot)
    if sides := _heat_map_sides(design):
        plot = partial(_plot, "heatmap", cells, measure, target=target, **sides)
        caption = f"{measure} in each cell, as colour."
        return Choice(f"heatmap_{_slug(measure)}", caption, plot)
    options = (design.methods, levels_of(cells, "method"), levels_of(cells, None))
    hue = next(option for option in options if option.size <= MAX_LINES)
    factors = design.scenarios.columns + design.methods.columns
    loops = [name for name in factors if name not in hue.columns]
    plot = partial(
        _plot, "nested_loop", cells, measure, factors=loops, hue=hue.columns, target=target
    )
    caption = f"{measure} in each scenario. The stairs show the factors' levels, rising in order."
    return Choice(f"nested_loop_{_slug(measure)}", caption, plot)


def _heat_map_sides(design: Design) -> dict[str, Any] | None:
    """Heat maps suit two or three dimensions, or more methods than a plot has colours."""
    sides = sorted(design.dimensions, key=lambda dimension: -dimension.size)
    if len(sides) > 3 or (len(sides) == 3 and sides[2].size > MAX_PANELS):
        sides = [design.scenarios, design.methods]
        if design.methods.size <= MAX_LINES or design.scenarios.size == 1:
            return None
    elif len(sides) == 3 and design.methods.size <= MAX_PANELS:
        sides.sort(key=lambda side: side.columns == design.methods.columns)
    if len(sides) < 2 or max(side.size for side in sides) > MAX_SIDE:
        return None
    if len(sides) == 3 and sides[2].size > MAX_PANELS:
        return None
    x, y = sides[0].columns, sides[1].columns
    others = design.scenarios.columns + design.methods.columns
    return {"x": x, "y": y, "col": [name for name in others if name not in x + y]}


def _boxes(stored: Stored, measures: list[str]) -> Iterator[Choice]:
    """Boxes of the estimates, or else of the first metric, if each cell can have its own."""
    measure = next((name for name in measures if name in ("empirical_se", *stored.metrics)), None)
    if measure is None:
        return
    cells = _cells(stored, measure)
    named = Design.of(cells, stored).rows_and_panels()
    if named is None:
        return
    replicates = _replicates(stored, len(cells))
    of_metric = measure in stored.metrics
    errors = not of_metric and "bias" in measures
    y = measure if of_metric else "estimate \N{MINUS SIGN} truth" if errors else "estimate"

    def plot() -> Any:
        if of_metric:
            runs = stored.sample("runs", [y], replicates)
        else:
            runs = stored.sample(stored.outputs, ["estimate", "truth"], replicates)
            runs[y] = numbers(runs, "estimate") - (numbers(runs, "truth") if errors else 0)
        lines = {"No error": 0} if errors else None
        return _plot(
            "boxplot", runs.dropna(subset=y), named[0], y, col=named[1], sharey=False, lines=lines
        )

    caption = f"The spread of {y} over the successful runs{_of_first(stored, replicates)}."
    yield Choice(f"boxplot_{_slug(y) if of_metric else 'estimate'}", caption, plot)


def _zips(stored: Stored) -> Iterator[Choice]:
    cells = _cells(stored, "coverage").dropna(subset="value")
    if cells.empty or "coverage" in stored.metrics:
        return
    design, level = Design.of(cells, stored), stored.study["level"]
    columns = design.scenarios.columns + design.methods.columns or ["method"]
    worst = (cells["value"] - level).abs().nlargest(MAX_PANELS).index
    chosen = levels_of(cells.loc[worst], columns)
    replicates = _replicates(stored, chosen.size)

    def plot() -> Any:
        runs = stored.sample(stored.outputs, ["truth", *METHOD_OUTPUTS], replicates, chosen)
        return _plot("zip_plot", runs, col=columns, level=level)

    caption = (
        f"The intervals of the successful runs{_of_first(stored, replicates)}, ranked by how "
        "nearly they miss the truth. With nominal coverage, the colour changes at the dashed line."
    )
    if len(cells) > MAX_PANELS:
        caption += f" Of {len(cells):,} cells, these are the {MAX_PANELS} furthest from it."
    yield Choice("zip_plot", caption, plot)


def _replicates(stored: Stored, cells: int) -> int:
    starts = max(method["starts"] for method in stored.study["methods"])
    return max(1, min(MAX_REPLICATES, MAX_RUNS // (cells * starts)))


def _of_first(stored: Stored, replicates: int) -> str:
    return f" of the first {replicates:,} replicates" * (replicates < stored.study["replicates"])


def _slug(text: str) -> str:
    return re.sub(r"\W", "_", text)[:100]


def _plot(function: str, /, *arguments: Any, **options: Any) -> Any:
    return getattr(import_module("simstudy.report"), function)(*arguments, **options)
