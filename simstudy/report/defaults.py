"""The figures that suit a design. They are chosen from the summary alone, without matplotlib."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.report import run_figures
from simstudy.report.arrangements import Arrangement
from simstudy.report.choices import FigureChoice, slug
from simstudy.report.levels import levels_of, numbers
from simstudy.report.names import column_label, label, measure_of
from simstudy.report.selection import all_lost, power_apart
from simstudy.report.stored import Stored

DRAWN = ("bias", "empirical_se", "coverage", "type_1_error", "power")
MAX_MEASURES = 8
SAME_SIZE = 3  # estimands share a scale if their spreads are within this ratio
MAX_SIZES = 4


def choose(stored: Stored) -> list[FigureChoice]:
    """The main measures, and then the figures of single runs that explain them."""
    measures = _measures(stored)
    choices = [
        choice for name, cells in measures.items() for choice in _of_measure(name, cells, stored)
    ]
    choices += run_figures.choose(stored, measures)
    named: dict[str, FigureChoice] = {}
    for choice in choices:
        name = choice.name
        while name.casefold() in named:  # two names may differ only in what a file's cannot hold
            name += "_"
        named[name.casefold()] = choice._replace(name=name)
    return list(named.values())


def _measures(stored: Stored) -> dict[str, pd.DataFrame]:
    """The cells of each measure that is worth a figure."""
    own = [*stored.names("measures"), *stored.names("metrics")]
    summary = power_apart(stored.summary)
    found = {name: _cells(summary, name, stored) for name in dict.fromkeys([*DRAWN, *own])}
    if "power" not in own and not (found["power"]["value"] < 1).any():
        del found["power"]
        if _mirrors(found["type_1_error"], found["coverage"]):
            del found["type_1_error"]
    drawn = [name for name, cells in found.items() if np.isfinite(numbers(cells, "value")).any()]
    return {name: found[name] for name in drawn[:MAX_MEASURES]}


def _mirrors(errors: pd.DataFrame, coverage: pd.DataFrame) -> bool:
    """Whether the type I error is just 1 less the coverage, whose figure then shows it."""
    first, second = numbers(errors, "value"), 1 - numbers(coverage, "value")
    return len(first) == len(second) and np.allclose(first, second, equal_nan=True)


def _cells(summary: pd.DataFrame, measure: str, stored: Stored) -> pd.DataFrame:
    """A measure's cells, less those of the methods and estimands that never have its inputs.

    The entries of a metric that is a dict become its estimands.
    """
    entries = [
        name for name in stored.measures if name.startswith(f"{measure}[") and name[-1] == "]"
    ]
    cells = summary[summary["measure"].isin([measure, *entries])]
    if entries:
        parts = zip(cells["estimand"], cells["measure"].str[len(measure) + 1 : -1], strict=True)
        names = [
            ", ".join(part for part in pair if isinstance(part, str) and part) for pair in parts
        ]
        cells = cells.assign(estimand=[name or None for name in names], measure=measure)
    known, lost = np.isfinite(numbers(cells, "value")), all_lost(cells)
    methods, estimands = (levels_of(cells, keys).codes for keys in (stored.method_keys, "estimand"))
    return cells[(np.isin(methods, methods[known]) | lost) & np.isin(estimands, estimands[known])]


def _of_measure(measure: str, cells: pd.DataFrame, stored: Stored) -> Iterator[FigureChoice]:
    """A measure's figure. Estimands too unlike in size to share its scale get several figures."""
    choice = _figure(measure, cells, stored)
    about, apart = measure_of(measure), (choice.options and choice.options.get("col")) or []
    own_scales = choice.plot in ("curves", "lollipop") and "estimand" in apart
    groups = [] if own_scales or about.proportion or about.percent else _by_size(cells)
    if not 1 < len(groups) <= MAX_SIZES:
        yield choice
        return
    for group in groups:
        part = _figure(measure, cells[cells["estimand"].isin(group)], stored)
        names = ", ".join(map(label, group[:5])) + " and others" * (len(group) > 5)
        yield part._replace(
            name=f"{part.name}_{slug(group[0])}", caption=f"{part.caption} For {names}."
        )


def _by_size(cells: pd.DataFrame) -> list[list[str]]:
    """The estimands in groups of like size, judged by their Monte Carlo errors."""
    sizes = cells.groupby("estimand", observed=True)["mcse"].median().fillna(0).sort_values()
    for ratio in SAME_SIZE ** np.array([1, 2, 4, 8]):
        groups: list[list[str]] = []
        for estimand, size in sizes.items():
            if not groups or size > ratio * sizes[groups[-1][0]]:
                groups.append([])
            groups[-1].append(estimand)
        if len(groups) <= MAX_SIZES:
            break
    return groups


def _figure(measure: str, cells: pd.DataFrame, stored: Stored) -> FigureChoice:
    about, arrangement = measure_of(measure), Arrangement.of(cells, stored)
    target = about.target(stored.study["level"])
    if roles := arrangement.curves(_effects(cells, stored) if measure == "power" else []):
        plot = "curves"
        caption = f"against {column_label(roles['x'])}, with 95% Monte Carlo bands."
    elif named := arrangement.rows_and_panels():
        plot, roles, target = "lollipop", {"y": named[0], "col": named[1]}, target or 0
        caption = "in each cell, with its 95% Monte Carlo interval."
    elif roles := arrangement.heat_map():
        plot, caption = "heatmap", "in each cell, as colour."
    else:
        plot, roles = "nested_loop", arrangement.nested_loop()
        caption = "in each scenario. The stairs show the factors' levels, rising in order."
    caption = f"{about.label} {caption}"
    if measure == "power" and "type_1_error" in stored.measures:
        caption += " The cells in which the null is true are under type I error."
    if cautioned := int((cells["caution"] != "").sum()):
        caption += f" The tables give a caution for {cautioned:,} of these values."
    options = {"measure": measure, "target": target, **roles}
    return FigureChoice(f"{plot}_{slug(measure)}", caption, cells.copy, plot, options)


def _effects(cells: pd.DataFrame, stored: Stored) -> list[str]:
    """The factors whose level decides whether the null is true."""
    nulls = stored.summary[stored.summary["measure"] == "type_1_error"]
    return [key for key in stored.data_keys if len(nulls) and not cells[key].isin(nulls[key]).any()]
