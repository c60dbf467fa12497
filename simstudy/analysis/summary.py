"""The summary of a study: every measure of every cell, in one long frame."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells, names, phrase
from simstudy.analysis.columns import RESULT_COLUMNS, long_frame
from simstudy.analysis.grouped import GIVEN, Grouped
from simstudy.analysis.means import Measured
from simstudy.analysis.ordered import metric_cautions
from simstudy.analysis.outputs import METHOD_OUTPUTS, STANDARD, Outputs, outputs_in
from simstudy.analysis.own import OwnMeasure, columns_of, inputs_of
from simstudy.analysis.paired import Pairing
from simstudy.analysis.performance import performance
from simstudy.analysis.reference import choose_reference, pair_with
from simstudy.analysis.variance import split

Functions = Mapping[str, Callable[..., Any]]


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
    measures: Functions | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Every measure of every cell, with its Monte Carlo standard error.

    Each measure uses every run that has what it needs, and counts the rest as failed.

    Parameters
    ----------
    runs : DataFrame
        A row a run. `replicate`, `start`, `run_status` and `run_excluded` are used if present.
        So is `given:NAME`, which is True where a run gave the column NAME, if only as NaN.
    by : str or list of str
        The grouping columns. Each combination of their levels is a cell.
    metrics : str or list of str
        The columns to average.
    estimates : DataFrame, optional
        The standard outputs, with a row a run and `estimand`. By default they are in `runs`.
    compare : str or list of str
        The columns of `by` that tell methods apart.
    reference : str or dict, optional
        A method's name, or levels of `compare`. The reference is the first setting that fits, in
        sorted order. In a scenario that lacks it, the paired measures are missing.
    level : float
        The confidence level of the intervals; 1 less the size of the tests.
    null : float or dict
        The value that `power` tests, or one for each estimand.
    measures : dict of str to function, optional
        Your own measures. A function takes columns of a cell's runs by name, as NumPy arrays, and
        returns a number or a dict of numbers.
    seed : int
        Seeds the resampling that gives your own measures their MCSEs.

    Returns
    -------
    DataFrame
        A row a cell, estimand and measure, with the columns `by`, `estimand`, `measure`, `value`,
        `mcse`, `n_ok`, `n_failed`, `n_excluded`, `compared_with` and `caution`.

    Examples
    --------
    >>> runs = pd.DataFrame({"method": "a", "estimate": [1.0, 2.0, 6.0], "truth": 2.0})
    >>> summary = summarize(runs, "method", measures={"largest": lambda estimate: estimate.max()})
    >>> summary.set_index("measure").loc[["bias", "largest"], "value"].tolist()
    [1.0, 6.0]
    """
    by, metrics, measures = names(by), names(metrics), dict(measures or {})
    if taken := [name for name in by if name in RESULT_COLUMNS]:
        raise ValueError(f"Rename the grouping column {taken[0]!r}: the summary needs that name.")
    if taken := [name for name in metrics if name.partition("[")[0] in measures]:
        raise ValueError(f"A metric and a measure are both called {taken[0]!r}. Rename one.")
    compare = [name for name in by if name in names(compare)]
    grouped = Grouped(runs, by, metrics + outputs_in(runs))
    by_estimand = None
    of_estimands: Functions = {}
    if estimates is not None:
        estimates, of_estimands = _for_estimands(runs, estimates, by, measures)
        whole_runs = None if "estimand" in by else grouped
        by_estimand = Grouped(
            estimates, names([*by, "estimand"]), outputs_in(estimates), whole_runs
        )
    levels = choose_reference(
        by_estimand if by_estimand and runs.empty else grouped, compare, reference
    )

    pairing, outputs = pair_with(grouped, compare, levels), Outputs(grouped, level, null)
    of_runs = {name: f for name, f in measures.items() if name not in of_estimands}
    found = _of_metrics(grouped, metrics, pairing, taken=measures)
    own = _of_own(of_runs, outputs, pairing, seed)
    parts = []
    if by_estimand is None:
        found |= _of_outputs(outputs, pairing, taken=found | own)
    else:
        paired, outputs = pair_with(by_estimand, compare, levels), Outputs(by_estimand, level, null)
        theirs = _of_own(of_estimands, outputs, paired, seed)
        ours = _of_outputs(outputs, paired, taken=found | own | theirs)
        parts.append(long_frame(by_estimand, ours | theirs, paired, phrase(levels)))
    found |= own
    counts = _counts(grouped, bare=not found and not any(map(len, parts)))
    found |= _renamed(counts, found, "summary_")
    return _sorted([long_frame(grouped, found, pairing, phrase(levels)), *parts], by)


def _for_estimands(
    runs: pd.DataFrame, estimates: pd.DataFrame, by: list[str], measures: Functions
) -> tuple[pd.DataFrame, Functions]:
    """The own measures that go by estimand, and the estimates with every column that they take."""
    present = columns_of(estimates)
    by_estimand = {*STANDARD, "estimand"} & set(present)
    inputs = {name: inputs_of(name, f, present + columns_of(runs)) for name, f in measures.items()}
    chosen = {name: f for name, f in measures.items() if by_estimand & set(inputs[name])}
    if lacking := names(c for name in chosen for c in inputs[name] if c not in present):
        keys = [*by, *(name for name in ("replicate", "start") if name in runs)]
        if "replicate" not in keys or not set(keys) <= set(present):
            raise ValueError(
                f"A measure takes {lacking[0]!r} beside the estimates, so both the runs and the "
                "estimates need the columns that identify a run: replicate, and start if any."
            )
        wanted = [*keys, *lacking, *(GIVEN + name for name in lacking)]
        estimates = estimates.merge(runs.filter(wanted), how="left", on=keys)
    return estimates, chosen


def _of_metrics(
    runs: Grouped, metrics: list[str], pairing: Pairing | None, taken: Collection[str]
) -> dict[str, Measured]:
    means = runs.average(lambda slab: ((name, runs.read(slab, name)) for name in metrics))
    cautions = metric_cautions(runs, metrics)
    found, differences = {}, {}
    parts: dict[str, Measured] = {}
    for name in metrics:
        mean, read, gives = means[name], partial(runs.read, name=name), runs.gives_metric(name)
        found[name] = runs.measured(mean.value, mean.mcse, mean.runs, gives)
        found[name].cautions = cautions[name]
        if pairing:
            differences[f"{name}_difference"] = difference = pairing.difference(read, gives)
            difference.cautions = pairing.with_references(cautions[name])
        if runs.has_starts.any():
            parts |= _variance_parts(name, split(runs, read, gives), cautions[name])
    return found | _renamed(differences | parts, {*found, *taken}, "summary_")


def _of_outputs(
    outputs: Outputs, pairing: Pairing | None, taken: Collection[str]
) -> dict[str, Measured]:
    if not any(outputs.present[name] for name in METHOD_OUTPUTS):
        return {}
    found = performance(outputs, pairing)
    if outputs.present["estimate"] and outputs.runs.has_starts.any():
        parts = split(outputs.runs, outputs.centred, outputs.given["estimate"])
        found |= _variance_parts("estimate", parts, found["empirical_se"].cautions)
    return _renamed(found, taken, "estimate_")


def _variance_parts(
    name: str, parts: dict[str, Measured], cautions: dict[int, str]
) -> dict[str, Measured]:
    """The parts of a variance under their full names. Absurd runs decide every part."""
    return {f"{name}_{part}": replace(m, cautions=cautions) for part, m in parts.items()}


def _of_own(
    functions: Functions, outputs: Outputs, pairing: Pairing | None, seed: int
) -> dict[str, Measured]:
    found: dict[str, Measured] = {}
    differences: dict[str, Measured] = {}
    for name, function in functions.items():
        own = OwnMeasure(name, function, outputs, seed)
        found |= own.measured()
        if pairing:
            differences |= {f"{key}_difference": m for key, m in own.differences(pairing).items()}
    return found | _renamed(differences, found, "summary_")


def _renamed(
    ours: dict[str, Measured], theirs: Collection[str], prefix: str
) -> dict[str, Measured]:
    """A user's metric or measure keeps its name, such as `mse`; ours of that name gives way."""
    return {prefix + name if name in theirs else name: m for name, m in ours.items()}


def _counts(runs: Grouped, bare: bool) -> dict[str, Measured]:
    """The measure `data_sets`, if there are several starts or, if `bare`, no other measure."""
    if not bare and not runs.has_starts.any():
        return {}
    ok = runs.average(lambda slab: [("ok", np.where(runs.ok.take(slab.rows), 0.0, np.nan))])
    sets = ok["ok"].n.astype(float)
    return {"data_sets": Measured(sets, np.zeros_like(sets), runs.n_ok, runs.has_starts | bare)}


def _sorted(parts: list[pd.DataFrame], by: list[str]) -> pd.DataFrame:
    """One frame, in which each cell's rows stand together."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    summary = pd.concat(filled, ignore_index=True)
    order = np.argsort(find_cells(summary, by)[1], kind="stable")
    return summary.take(order).reset_index(drop=True)
