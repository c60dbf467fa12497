"""The summary of a study: every measure of every cell, in one long frame."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import TEXT, find_cells, first_of, matching, names
from simstudy.analysis.columns import RESULT_COLUMNS, upgraded
from simstudy.analysis.means import Measure
from simstudy.analysis.outputs import METHOD_OUTPUTS, Outputs
from simstudy.analysis.paired import Pairing
from simstudy.analysis.performance import performance
from simstudy.analysis.table import Table
from simstudy.analysis.variance import split


@np.errstate(all="ignore")
def summarize(
    runs: pd.DataFrame,
    by: str | Sequence[str],
    *,
    metrics: str | Sequence[str] = (),
    estimates: pd.DataFrame | None = None,
    compare: str | Sequence[str] = ("method",),
    reference: Any = None,
    level: float = 0.95,
    null: float | Mapping[str, float] = 0.0,
    measures: Mapping[str, Callable[..., Any]] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Every measure of every cell of `by`, with its Monte Carlo standard error.

    `metrics` are the columns to average. The standard outputs come from `estimates`, a row a run
    and estimand, or else from `runs`. `replicate`, `start` and `run_status` are used if present.

    `compare` are the columns of `by` that tell methods apart. Among cells that differ only in
    those, the reference is the first in sorted order that fits `reference`: a method's name, a
    dict of levels, or None for any. Where none fits, the paired measures are missing.

    The result has the columns `by`, `estimand`, `measure`, `value`, `mcse`, `n_ok`, `n_failed`.
    """
    by, metrics = names(by), names(metrics)
    if not 0 < level < 1:
        raise ValueError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
    if taken := [name for name in by if name in RESULT_COLUMNS]:
        raise ValueError(f"Rename the grouping column {taken[0]!r}: the summary needs that name.")
    compare = [name for name in names(compare) if name in by]
    table = Table(runs, by, metrics + _outputs_in(runs))
    pairing = _pairing(table, by, compare, reference)
    if measures:
        raise NotImplementedError("A study's own measures")
    ours = _of_metrics(table, metrics, pairing)
    parts = []
    if estimates is None:
        ours |= _of_outputs(table, pairing, level, null, taken=ours)
    else:
        by_estimand = Table(estimates, names([*by, "estimand"]), _outputs_in(estimates))
        total, shown = by_estimand.totals()
        pairing = _pairing(by_estimand, by, compare, reference)
        found = _of_outputs(by_estimand, pairing, level, null, taken=ours)
        parts.append(_long(by_estimand.cells, found, total, shown))
    ours |= _counts(table, bare=not ours and not any(map(len, parts)))
    return upgraded(_sorted([_long(table.cells, ours, table.size, True), *parts], by))


def _outputs_in(frame: pd.DataFrame) -> list[str]:
    return [name for name in METHOD_OUTPUTS if name in frame]


def _pairing(table: Table, by: list[str], compare: list[str], reference: Any) -> Pairing | None:
    """Pair each cell with its reference method, estimand by estimand; None if it has no rival."""
    methods, method = find_cells(table.cells, by)
    family = find_cells(methods, [name for name in by if name not in compare])[1]
    chosen = first_of(family, matching(methods, compare, reference))[method]
    has_rival = (np.bincount(family)[family] > 1)[method]
    if not has_rival.any():
        return None
    same_target = find_cells(table.cells, [name for name in table.cells if name not in compare])[1]
    return Pairing(table, first_of(same_target, method == chosen), has_rival)


def _of_metrics(table: Table, metrics: list[str], pairing: Pairing | None) -> dict[str, Measure]:
    means = table.average(lambda block: ((name, table.read(block, name)) for name in metrics))
    measures = {m: table.measure(means[m].value, means[m].mcse, means[m]) for m in metrics}
    derived: dict[str, Measure] = {}
    readers = {name: partial(table.read, name=name) for name in metrics}
    if pairing:
        derived |= {f"{name}_difference": pairing.difference(readers[name]) for name in metrics}
    if table.has_starts.any():
        for name in metrics:
            derived |= {f"{name}_{part}": m for part, m in split(table, readers[name]).items()}
    return measures | _renamed(derived, measures, "summary_")


def _of_outputs(
    table: Table,
    pairing: Pairing | None,
    level: float,
    null: float | Mapping[str, float],
    taken: Mapping[str, Measure],
) -> dict[str, Measure]:
    if not _outputs_in(table.frame):
        return {}
    estimands = table.cells.get("estimand", [None] * len(table.cells))
    nulls = [null.get(name, 0) if isinstance(null, Mapping) else null for name in estimands]
    outputs = Outputs(table, level, np.array(nulls, float))
    measures = performance(outputs, pairing)
    if "estimate" in table.frame and table.has_starts.any():
        measures |= {f"estimate_{part}": m for part, m in split(table, outputs.error).items()}
    return _renamed(measures, taken, "estimate_")


def _renamed(
    ours: dict[str, Measure], theirs: Mapping[str, Measure], prefix: str
) -> dict[str, Measure]:
    """A user's metric keeps its name, such as `mse`; our measure of that name gives way."""
    return {prefix + name if name in theirs else name: m for name, m in ours.items()}


def _counts(table: Table, bare: bool) -> dict[str, Measure]:
    """With several starts, the number of data sets behind `n_ok`; and a row for a bare cell."""
    if not bare and not table.has_starts.any():
        return {}
    ok = table.average(lambda block: [("ok", np.where(table.ok.take(block.rows), 0.0, np.nan))])
    sets = ok["ok"].n.astype(float)
    return {"data_sets": Measure(sets, np.zeros_like(sets), table.n_ok, table.has_starts | bare)}


def _long(
    cells: pd.DataFrame, measures: dict[str, Measure], total: np.ndarray, shown: np.ndarray | bool
) -> pd.DataFrame:
    """A row for each cell and measure."""

    def stacked(field: str, dtype: type) -> np.ndarray:
        grid: np.ndarray = np.empty((len(cells), len(measures)), dtype)
        for position, measure in enumerate(measures.values()):
            grid[:, position] = getattr(measure, field)
        return grid

    cell, which = at = np.nonzero(stacked("shown", bool) & np.reshape(shown, (-1, 1)))
    value, mcse, runs = stacked("value", float), stacked("mcse", float), stacked("runs", np.int64)
    rows = cells.take(cell).reset_index(drop=True)
    estimand = rows.pop("estimand") if "estimand" in rows else pd.Series(None, rows.index, TEXT)
    return rows.assign(
        estimand=estimand.astype(TEXT),
        measure=pd.Series(list(measures), dtype=TEXT).array.take(which),
        value=value[at],
        mcse=np.where(np.isfinite(value) & np.isfinite(mcse), mcse, np.nan)[at],
        n_ok=runs[at],
        n_failed=total[cell] - runs[at],
    )


def _sorted(parts: list[pd.DataFrame], by: list[str]) -> pd.DataFrame:
    """One frame, in which each cell's rows stand together."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    summary = pd.concat(filled, ignore_index=True)
    order = np.argsort(find_cells(summary, by)[1], kind="stable")
    return summary.take(order).reset_index(drop=True)
