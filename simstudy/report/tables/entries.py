"""A summary's numbers as a table's entries, and the notes that explain them."""

from decimal import ROUND_CEILING, Context

import numpy as np
import pandas as pd

from simstudy import analysis
from simstudy.report.levels import levels_of, numbers
from simstudy.report.names import measure_of
from simstudy.report.tables.sheets import DAGGER, Entry, full

IN_BRACKETS = "In brackets: the Monte Carlo standard error."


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
    values, errors = numbers(summary, "value"), numbers(summary, "mcse")
    return list(map(analysis.format_estimate, values, errors, strict=True))


def entries_of(rows: pd.DataFrame, mcse: str) -> list[Entry]:
    """An entry for each row. `mcse` is "brackets" or "footnote"."""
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


def notes_on(rows: pd.DataFrame, mcse: str) -> list[str]:
    notes = []
    largest = rows.groupby("measure", observed=True)["mcse"].max().dropna()
    if mcse == "brackets":
        notes.append(IN_BRACKETS)
    elif len(largest):
        bounds = [
            f"{_rounded_up(error)} ({measure_of(name).label})" for name, error in largest.items()
        ]
        notes.append(f"The Monte Carlo standard errors are at most {', '.join(bounds)}.")
    total = (rows["n_ok"] + rows["n_failed"] + rows["n_excluded"]).unique()
    if len(total) == 1 and total[0]:
        notes.append(f"Each cell has {total[0]:,} runs.")
    losses = {"n_failed": "failed", "n_excluded": "were excluded"}
    if causes := [words for count, words in losses.items() if rows[count].any()]:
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
