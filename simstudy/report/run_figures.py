"""The default figures of single runs: boxes, zip plots, standard errors, method against method."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.outputs import STANDARD
from simstudy.report.arrangements import FEW_PANELS, Arrangement
from simstudy.report.choices import FigureChoice, slug
from simstudy.report.levels import LevelSet, levels_of, numbers
from simstudy.report.names import column_label
from simstudy.report.stored import Stored

MAX_RUNS = 200_000  # behind one figure
MAX_BOXED = 2_000  # replicates
MAX_POINTS = 1_000  # replicates in a panel of points
FEW_PAIRS = 8
ERROR = "Estimate \N{MINUS SIGN} truth"


class Sample(NamedTuple):
    """The runs behind a figure: some cells, and their first replicates or all."""

    stored: Stored
    table: str
    columns: list[str]
    cells: LevelSet
    replicates: int | None

    @classmethod
    def of(
        cls, stored: Stored, table: str, columns: list[str], cells: LevelSet, most: int = MAX_RUNS
    ) -> Sample:
        replicates = max(1, min(most, MAX_RUNS // (cells.size * stored.starts)))
        # A table that was made elsewhere may have no replicates, and is then drawn whole.
        numbered = "replicate" in stored.columns(table)
        some = numbered and replicates < (stored.study["replicates"] or 0)
        return cls(stored, table, columns, cells, replicates if some else None)

    @property
    def note(self) -> str:
        return f" The first {self.replicates:,} replicates are drawn." if self.replicates else ""

    def read(self) -> pd.DataFrame:
        return self.stored.sample(self.table, self.columns, self.replicates, self.cells)


def choose(stored: Stored, measures: Mapping[str, pd.DataFrame]) -> Iterator[FigureChoice]:
    own = {*stored.names("metrics"), *stored.names("measures")}
    built_in = {name: cells for name, cells in measures.items() if name not in own}
    if "empirical_se" in built_in:
        yield from _estimate_boxes(stored, built_in["empirical_se"], "bias" in built_in)
    else:
        columns = stored.columns("runs")
        metrics = [name for name in stored.names("metrics") if name in measures and name in columns]
        for metric in metrics[:1]:
            yield from _metric_boxes(stored, measures[metric], metric)
    if "coverage" in built_in:
        yield _zips(stored, built_in["coverage"].dropna(subset="value"))
    if "empirical_se" in built_in:
        yield from _standard_errors(stored)
        yield from _agreement(stored, built_in["empirical_se"].dropna(subset="value"))


def _estimate_boxes(stored: Stored, cells: pd.DataFrame, errors: bool) -> Iterator[FigureChoice]:
    arrangement = Arrangement.of(cells, stored)
    if named := arrangement.rows_and_panels():
        drawn = levels_of(cells, arrangement.columns)
        sample = Sample.of(stored, stored.outputs, ["estimate", "truth"], drawn, MAX_BOXED)

        def frame() -> pd.DataFrame:
            runs = sample.read()
            centre = numbers(runs, "truth") if errors else 0
            return runs.assign(estimate=numbers(runs, "estimate") - centre)

        options = {"x": named[0], "y": "estimate", "col": named[1], "sharey": False}
        options |= {"lines": {"No error": 0}, "ylabel": ERROR} if errors else {}
        caption = f"The spread of the estimates{' about the truth' * errors}.{sample.note}"
        yield FigureChoice("boxplot_estimate", caption, frame, "boxplot", options)


def _metric_boxes(stored: Stored, cells: pd.DataFrame, metric: str) -> Iterator[FigureChoice]:
    arrangement = Arrangement.of(cells, stored)
    if (named := arrangement.rows_and_panels()) and "estimand" not in arrangement.columns:
        sample = Sample.of(
            stored, "runs", [metric], levels_of(cells, arrangement.columns), MAX_BOXED
        )
        options = {"x": named[0], "y": metric, "col": named[1], "sharey": False}
        caption = f"The spread of {column_label(metric)} over the runs.{sample.note}"
        yield FigureChoice(f"boxplot_{slug(metric)}", caption, sample.read, "boxplot", options)


def _furthest(
    stored: Stored, cells: pd.DataFrame, distance: pd.Series, count: int
) -> tuple[LevelSet, str]:
    """The `count` cells with the greatest `distance`, and how a caption begins to say so.

    That text is empty if no cell is left out.
    """
    columns = Arrangement.of(cells, stored).columns or list(cells.filter(["method"]))
    chosen = levels_of(cells.loc[distance.nlargest(count).index], columns)
    return chosen, f" Of {len(cells):,} cells, these are the {count}" * (len(cells) > count)


def _zips(stored: Stored, cells: pd.DataFrame) -> FigureChoice:
    level = stored.study["level"]
    chosen, some = _furthest(stored, cells, (cells["value"] - level).abs(), FEW_PANELS)
    sample = Sample.of(stored, stored.outputs, list(STANDARD), chosen)
    caption = (
        "The intervals, ranked by how nearly they miss the truth. With nominal coverage, the "
        f"colour changes at the dashed line.{some and f'{some} furthest from it.'}{sample.note}"
    )
    options = {"col": chosen.columns, "level": level}
    return FigureChoice("zip_plot", caption, sample.read, "zip_plot", options)


def _standard_errors(stored: Stored) -> Iterator[FigureChoice]:
    cells = stored.summary[stored.summary["measure"] == "model_se_error"].dropna(subset="value")
    if len(cells) and "model_se_error" not in stored.names("metrics"):
        chosen, some = _furthest(stored, cells, cells["value"].abs(), FEW_PANELS)
        sample = Sample.of(stored, stored.outputs, ["estimate", "se", "truth"], chosen, MAX_POINTS)
        caption = (
            "Each run's standard error against its estimate."
            f"{some and f'{some} whose model SE is furthest from the empirical SE.'}{sample.note}"
        )
        options = {"col": chosen.columns}
        yield FigureChoice("estimate_vs_se", caption, sample.read, "estimate_vs_se", options)


def _agreement(stored: Stored, cells: pd.DataFrame) -> Iterator[FigureChoice]:
    """Figures that compare the reference with the methods that differ most from it in spread."""
    _, methods, scenarios = Arrangement.of(cells, stored)
    if methods.size < 2 or "replicate" not in stored.columns(stored.outputs):
        return
    is_reference = methods.codes == (reference := _reference(stored, methods))
    spreads, of_reference = numbers(cells, "value"), np.full(scenarios.size, np.nan)
    of_reference[scenarios.codes[is_reference]] = spreads[is_reference]
    with np.errstate(all="ignore"):
        distance = pd.Series(abs(np.log(spreads / of_reference[scenarios.codes])))
    rivals = distance[distance > 1e-9]
    if rivals.empty:
        return
    shown = rivals.nlargest(FEW_PAIRS).index
    drawn = is_reference & np.isin(scenarios.codes, scenarios.codes[shown])
    drawn[shown] = True
    chosen = levels_of(cells[drawn], scenarios.columns + methods.columns)
    sample = Sample.of(stored, stored.outputs, ["estimate"], chosen, MAX_POINTS)
    levels = zip(methods.columns, methods.values[reference], strict=True)
    options = {
        "between": methods.columns,
        "reference": {name: level for name, level in levels if not pd.isna(level)},
        "col": scenarios.columns,
    }
    note = f" Of {len(rivals):,} pairs, these are the {FEW_PAIRS} that differ most in spread."
    note = note * (len(rivals) > FEW_PAIRS) + sample.note
    name = methods.phrases()[reference]
    if len(rivals) <= FEW_PAIRS // 2:
        caption = f"Each method's estimates against those of {name} on the same data sets.{note}"
        yield FigureChoice("method_scatter", caption, sample.read, "method_scatter", options)
    caption = f"Bland-Altman plots of each method's estimates and those of {name}.{note}"
    yield FigureChoice("bland_altman", caption, sample.read, "bland_altman", options)


def _reference(stored: Stored, methods: LevelSet) -> int:
    """The study's reference if it has estimates, and else the first method. Figures name it."""
    named = set(stored.summary["compared_with"])
    return next((at for at, name in enumerate(methods.stored_names()) if name in named), 0)
