"""Paired differences in any measure, between methods or between the levels of a factor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import as_levels, find_cells, first_of, matching, names, require
from simstudy.analysis.columns import cautions_of
from simstudy.analysis.grouped import Grouped
from simstudy.analysis.means import Measured
from simstudy.analysis.ordered import median_and_cautions, metric_cautions
from simstudy.analysis.outputs import Outputs, outputs_in
from simstudy.analysis.own import OwnMeasure
from simstudy.analysis.paired import Pairing
from simstudy.analysis.per_run import MEANS, PerRun
from simstudy.analysis.slabs import Slab
from simstudy.analysis.spread import precision_gain, spread, with_both
from simstudy.measures import MEASURES

MAX_LEVELS = 200
NEEDS = {"interval": "a limit, or estimate and se", "test": "p_value or an interval"}

Comparison = Callable[[Pairing], Measured]


@np.errstate(all="ignore")
def paired_differences(
    runs: pd.DataFrame,
    measure: str,
    between: str | Sequence[str] = "method",
    *,
    by: str | Sequence[str] = (),
    reference: Any = None,
    level: float = 0.95,
    null: float | Mapping[str, float] = 0.0,
    measures: Mapping[str, Callable[..., Any]] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Differences in a measure between methods or levels, on the data sets that both have.

    Parameters
    ----------
    runs : DataFrame
        A row a run; or a row a run and estimand, with `estimand` in `by`.
    measure : str
        One of `measures` (as `name[key]` if it returns a dict), else a column to average, else a
        built-in measure. `precision_gain` is the gain over the other level.
    between : str or list of str
        The columns whose levels are compared.
    by : str or list of str
        The other grouping columns. Levels are compared within each combination of them.
    reference : level or dict, optional
        What every level is compared with. By default, each level before it in sorted order.
    level, null, measures, seed
        As for `summarize`.

    Returns
    -------
    DataFrame
        The columns `by`, `between`, a `versus_` column for each of `between`, `value` (the level
        less the one that it is set against), `mcse`, `n_ok`, `n_failed`,
        `n_excluded`, and a `caution` as in a summary.

    Examples
    --------
    >>> runs = pd.DataFrame({"method": list("aabb"), "replicate": [0, 1] * 2, "loss": [1, 5, 2, 8]})
    >>> paired_differences(runs, "loss")[["method", "versus_method", "value", "mcse"]]
      method versus_method  value  mcse
    0      b             a    2.0   1.0
    """
    between = names(between)
    by = [name for name in names(by) if name not in between]
    own = next((name for name in measures or {} if name in (measure, measure.split("[")[0])), None)
    is_column = own is None and measure in runs
    grouped = Grouped(runs, by + between, [measure] if is_column else outputs_in(runs))
    absurd: dict[int, str] = {}
    if measures and own:
        outputs = Outputs(grouped, level, null)
        compare = _of_own(OwnMeasure(own, measures[own], outputs, seed), measure)
    elif is_column:
        read, gives = partial(grouped.read, name=measure), grouped.gives_metric(measure)
        compare = partial(Pairing.difference, read=read, gives=gives)
        absurd = metric_cautions(grouped, [measure])[measure]
    else:
        built_in = measure if measure in MEASURES else measure.removeprefix("estimate_")
        if built_in not in MEASURES:
            require([measure], [*MEASURES, *(measures or {}), *runs.columns], "measure or column")
        compare = _of_built_in(built_in, outputs := Outputs(grouped, level, null), seed)
        absurd = median_and_cautions(outputs)[1].get(built_in, {})
    frames = []
    for versus, shown in _comparisons(grouped.cells, by, between, reference):
        pairing = Pairing(grouped, versus, shown)
        others = grouped.cells[between].take(versus).add_prefix("versus_").reset_index(drop=True)
        numbers = compare(pairing).columns(grouped.total, pairing.n_excluded)
        of_pair = pairing.with_references(absurd)
        said = np.array([of_pair.get(cell, "") for cell in range(len(versus))], object)
        frame = grouped.cells.join(others).assign(**numbers, caution=cautions_of(numbers, said))
        frames.append(frame[shown & grouped.shown])
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def _of_own(own: OwnMeasure, name: str) -> Comparison:
    require([name], own.names, "measure")
    return lambda pairing: own.differences(pairing)[name]


def _of_built_in(name: str, outputs: Outputs, seed: int) -> Comparison:
    if lacking := [need for need in MEASURES[name].inputs if not outputs.present[need]]:
        raise ValueError(f"{name} needs {NEEDS.get(lacking[0], lacking[0])}, which the runs lack.")
    gives = outputs.gives(name)
    if name == "precision_gain":
        return partial(precision_gain, outputs)
    if name == "median_error":
        return _of_own(OwnMeasure(name, _median_error, outputs, seed), name)
    if name in ("rmse", "model_se"):
        read = outputs.error if name == "rmse" else partial(outputs.read, name="se")
        return lambda pairing: pairing.smooth_difference(lambda s: [read(s) ** 2], _root, gives)
    if name in ("empirical_se", "model_se_error"):
        moments = partial(_moments, outputs, spread(outputs)[1], name == "model_se_error")
        function = _empirical_se if name == "empirical_se" else _model_se_error
        return lambda pairing: pairing.smooth_difference(moments, function, gives)
    if name == "bias_eliminated_coverage":
        quantity: Callable[[PerRun], np.ndarray]
        quantity = partial(PerRun.covered_without_bias, mean=spread(outputs)[1])
    elif name == "type_1_error":
        quantity = _rejected_under_null
    else:
        quantity = MEANS[name]
    return lambda pairing: pairing.difference(lambda slab: quantity(PerRun(outputs, slab)), gives)


def _median_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.median(estimate - truth))


def _rejected_under_null(run: PerRun) -> np.ndarray:
    return np.where(run.slab.spread(run.outputs.null_is_true), run.rejected(), np.nan)


def _moments(outputs: Outputs, centre: np.ndarray, with_se: bool, slab: Slab) -> list[np.ndarray]:
    """The quantities whose means `_empirical_se` takes, or `_model_se_error`."""
    centred, se = with_both(outputs, slab) if with_se else (outputs.centred(slab), None)
    mean = slab.over_starts(centred) - slab.spread(centre) + 0 * centred
    return [mean, mean**2, slab.within(centred), *([] if se is None else [se**2])]


def _root(n: np.ndarray, square: np.ndarray) -> np.ndarray:
    return np.sqrt(square)


def _empirical_se(n: np.ndarray, *means: np.ndarray) -> np.ndarray:
    mean, square, within = means
    return np.sqrt((square - mean**2) * n / (n - 1) + within)


def _model_se_error(n: np.ndarray, *means: np.ndarray) -> np.ndarray:
    """`model_se_error` plus 100. The constant cancels in a difference."""
    return 100 * np.sqrt(means[3]) / _empirical_se(n, *means[:3])


def _comparisons(
    cells: pd.DataFrame, by: list[str], between: list[str], reference: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rounds of comparisons: each cell's reference, and the cells that take part."""
    family, own = find_cells(cells, by)[1], np.arange(len(cells))
    if reference is not None:
        eligible = matching(cells, between, reference)
        if not eligible.any():
            if not isinstance(reference, Mapping):
                [column] = as_levels(reference, between)
                require([reference], cells[column].dropna().tolist(), column)
            raise ValueError(f"No run has the reference's levels {reference}.")
        versus = first_of(family, eligible)
        yield versus, (versus >= 0) & (versus != own)
        return
    levels = int(np.bincount(family).max(initial=0))
    if levels > MAX_LEVELS:
        raise ValueError(
            f"All pairs of {levels:,} levels are too many (the limit is {MAX_LEVELS} levels). "
            "Name a reference."
        )
    first = first_of(family, np.ones(len(cells), bool))
    for offset in range(max(levels - 1, 1)):
        later = first + offset < own
        yield np.where(later, first + offset, -1), later
