"""A summary as a journal's table."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from simstudy import analysis
from simstudy.report.levels import (
    Columns,
    LevelSet,
    as_list,
    grouping_columns,
    levels_of,
    numbers,
    phrase,
    require,
    throughout,
    unknown,
)
from simstudy.report.maths import marked
from simstudy.report.names import labelled, measure_of
from simstudy.report.selection import main_measures, power_apart
from simstudy.report.tables.files import write
from simstudy.report.tables.sheets import (
    DAGGER,
    Entry,
    Sheet,
    SheetColumn,
    full,
    level_columns,
    to_frame,
)

MAX_ENTRIES = 200_000
ABSENT = Entry("\N{EN DASH}")


def table(
    summary: pd.DataFrame,
    measures: str | Sequence[str] | None = None,
    *,
    columns: Columns = None,
    mcse: Literal["brackets", "footnote"] = "brackets",
    labels: Mapping[str, str] | None = None,
    caption: str = "",
    to: Path | str | None = None,
) -> pd.DataFrame:
    """Lay a summary out as a journal's table, and perhaps write it to a file.

    Columns with a single level move to a note. A study's figure function may return the result.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measures : str or list of str, optional
        The measures, in order. By default the main ones and the study's own.
    columns : str or list of str, optional
        The factors to set across the columns; the measures then go down the rows, unless
        "measure" is among them. A method's own factors go with "method". By default each
        measure has a column.
    mcse : {"brackets", "footnote"}
        Each Monte Carlo standard error beside its value, or each measure's largest in a note.
    labels : dict, optional
        Labels by name, as for `labelled`.
    caption : str, optional
        The caption in the file.
    to : Path or str, optional
        A file to write: .tex, .docx, .md or .csv.

    Returns
    -------
    DataFrame
        The table's text, with its notes in ``attrs["notes"]``.

    Examples
    --------
    >>> summary = pd.DataFrame({"n": [20, 50] * 2, "method": list("aabb"), "measure": "bias"})
    >>> summary = summary.assign(value=[0.21, 0.1, 0.052, -0.013], mcse=0.012)
    >>> table(summary, "bias", columns="method")["Bias", "b"].tolist()
    ['0.052 (0.012)', '-0.013 (0.012)']
    """
    with labelled(labels or {}):
        sheet = journal_sheet(summary, measures, columns, mcse)._replace(caption=marked(caption))
    if to:
        write(sheet, Path(to))
    return to_frame(sheet)


def with_mcse(summary: pd.DataFrame) -> list[str]:
    """Give each row of a summary as text, for a table that you lay out yourself.

    Parameters
    ----------
    summary : DataFrame
        Rows with a `value` and an `mcse`.

    Returns
    -------
    list of str
        Each value to the digits that its Monte Carlo standard error justifies, and that error.

    Examples
    --------
    >>> with_mcse(pd.DataFrame({"value": [0.94213], "mcse": [0.0123]}))
    ['0.942 (0.012)']
    """
    return list(map(analysis.format_estimate, numbers(summary, "value"), numbers(summary, "mcse")))


def journal_sheet(summary: pd.DataFrame, measures: Columns, columns: Columns, mcse: str) -> Sheet:
    if mcse not in ("brackets", "footnote"):
        raise unknown("place for the MCSEs", mcse, ["brackets", "footnote"])
    rows = _chosen(summary, as_list(measures))
    keys = ["measure", *(name for name in grouping_columns(rows) if rows[name].notna().any())]
    across = _across(rows, as_list(columns) or ["measure"], keys)
    constant = [key for key in keys if key not in across and rows[key].nunique(dropna=False) == 1]
    down = levels_of(rows, [key for key in keys if key not in across + constant])
    heads = levels_of(rows, across)
    if down.size * heads.size > MAX_ENTRIES:
        raise ValueError(
            f"{down.size:,} rows of {heads.size:,} columns are too many for a table (the limit is "
            f"{MAX_ENTRIES:,} entries); choose fewer measures, or some levels"
        )
    if pd.Index(down.codes * heads.size + heads.codes).has_duplicates:
        raise ValueError("the summary has several rows for one measure of one cell")
    grid = [[ABSENT] * down.size for _ in range(heads.size)]
    for row, column, entry in zip(down.codes, heads.codes, _entries(rows, mcse), strict=True):
        grid[column][row] = entry
    only = measure_of(rows["measure"].iloc[0]).label if "measure" in constant else ""
    body = [
        SheetColumn(heading, heading, "estimate", entries, group or only)
        for (group, heading), entries in zip(_headings(heads), grid, strict=True)
    ]
    notes = throughout((key, rows[key].iloc[0]) for key in constant if key != "measure")
    notes += _notes(rows, mcse)
    if any(entry is ABSENT for entries in grid for entry in entries):
        notes.append("A dash: not run, or the measure does not apply.")
    return Sheet(level_columns(down) + body, notes)


def _chosen(summary: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """The rows of these measures that have a value or have lost it, in the measures' order."""
    require(summary, ["measure", "value"])
    fills = {"mcse": np.nan, "n_ok": 0, "n_failed": 0}
    summary = analysis.upgraded(
        summary.assign(**{k: v for k, v in fills.items() if k not in summary})
    )
    present = summary["measure"].unique().tolist()
    if not measures:
        summary = power_apart(summary)
    names = []
    for measure in measures or main_measures(present) or present:
        found = [name for name in present if name == measure or name.startswith(f"{measure}[")]
        if not found:
            raise unknown("measure", measure, present)
        names += found
    rows = summary[summary["measure"].isin(names) & (summary["value"].notna() | _all_lost(summary))]
    lacking = [name for name in measures if name in present and name not in set(rows["measure"])]
    if lacking or rows.empty:
        raise ValueError(f"no cell has a value of {', '.join(map(repr, lacking or names))}")
    order = pd.CategoricalDtype(list(dict.fromkeys(names)))
    # Text levels keep the order of the whole summary, whichever rows are left.
    orders = {
        name: pd.CategoricalDtype(summary[name].dropna().unique().tolist())
        for name in grouping_columns(summary)
        if summary[name].dtype.kind == "O" and summary[name].dtype != "category"
    }
    return rows.astype({"measure": object}).astype(orders | {"measure": order})


def _all_lost(summary: pd.DataFrame) -> pd.Series:
    return (summary["n_ok"] == 0) & (summary["n_failed"] + summary["n_excluded"] > 0)


def _across(rows: pd.DataFrame, wanted: list[str], keys: list[str]) -> list[str]:
    """The wanted columns, and the factors that only some of their methods or generators have."""
    across = []
    for name in wanted:
        if name not in keys:
            raise unknown("factor", name, keys)
        across.append(name)
        if name in ("method", "generator"):
            given = rows[keys].notna().groupby(levels_of(rows, name).codes).mean()
            across += [key for key in keys if set(given[key]) == {0, 1}]
    return list(dict.fromkeys(across))


def _headings(heads: LevelSet) -> list[tuple[str, str]]:
    """Each column's heading, and the one over it: the first factor's level, if there are two."""
    pairs = [list(zip(heads.columns, values, strict=True)) for values in heads.values]
    second = [levels[1][1] for levels in pairs if len(levels) > 1]
    if second and not pd.isna(second).any():
        return [(phrase(levels[:1]), phrase(levels[1:])) for levels in pairs]
    return [("", phrase(levels)) for levels in pairs]


def _entries(rows: pd.DataFrame, mcse: str) -> list[Entry]:
    values, errors = numbers(rows, "value"), numbers(rows, "mcse")
    texts = np.array(with_mcse(rows), object)
    alike = levels_of(rows, list(rows.filter(["measure", "estimand"]))).codes
    for group in np.unique(alike):
        here = (alike == group) & np.isfinite(values) & np.isfinite(errors)
        if (decimals := _decimals(values[here], errors[here])) is not None:
            pairs = zip(values[here], errors[here], strict=True)
            texts[here] = [f"{v:z.{decimals}f} ({e:.{decimals}f})" for v, e in pairs]
    fewer = (rows["n_failed"] + rows["n_excluded"] > 0).tolist()
    return [
        Entry(
            text if mcse == "brackets" else text.partition(" (")[0],
            full(value),
            full(error),
            f"{runs:,}" * some,
            caution,
        )
        for text, value, error, runs, some, caution in zip(
            texts,
            values.tolist(),
            errors.tolist(),
            rows["n_ok"],
            fewer,
            rows["caution"].fillna(""),
            strict=True,
        )
    ]


def _decimals(values: np.ndarray, errors: np.ndarray) -> int | None:
    """One number of decimals for a measure's values, if it leaves each MCSE a digit."""
    errors = errors[errors > 0]
    if not errors.size or abs(values).max() >= 1e6:
        return None
    decimals = 1 - int(f"{errors.max():.1e}".partition("e")[2])
    return decimals if 0 <= decimals <= 6 and errors.min() >= 2 * 10.0**-decimals else None


def _notes(rows: pd.DataFrame, mcse: str) -> list[str]:
    notes = []
    largest = rows.groupby("measure", observed=True)["mcse"].max().dropna()
    if mcse == "brackets":
        notes.append("In brackets: the Monte Carlo standard error.")
    elif len(largest):
        bounds = [
            f"{_rounded_up(error)} ({measure_of(name).label})" for name, error in largest.items()
        ]
        notes.append(f"The Monte Carlo standard errors are at most {', '.join(bounds)}.")
    total = (rows["n_ok"] + rows["n_failed"] + rows["n_excluded"]).unique()
    if len(total) == 1 and total[0]:
        notes.append(f"Each cell has {total[0]:,} runs.")
    causes = [word for word in ("failed", "excluded") if rows[f"n_{word}"].any()]
    if causes:
        causes = [{"failed": "failed", "excluded": "were excluded"}[word] for word in causes]
        notes.append(f"In square brackets: the runs used, where others {' or '.join(causes)}.")
    if references := [name for name in rows["compared_with"].dropna().unique() if name]:
        notes.append(f"Differences and gains are paired with {' and '.join(references)}.")
    if cautions := [text for text in rows["caution"].dropna().unique() if text]:
        several = "Over 1% of the runs were lost, or a few absurd ones decide it; see the report."
        notes.append(f"{DAGGER} {cautions[0] if len(cautions) == 1 else several}")
    return notes


def _rounded_up(error: float) -> str:
    """An upper bound with two significant digits."""
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(f'{error:.10g}'):f}"
