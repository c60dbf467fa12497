"""One column of a user's table: numbers or levels, with every bad cell named."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder

from simstudy.models.dates import as_days, meant_as_date

MAX_LEVELS = 1000
FOR_WORDS = "Correct those cells or, if the values are labels, use .astype('category')."
FOR_DATES = (
    "Write dates as 2020-01-31, or convert them with pd.to_datetime(..., format=...). "
    "If the values are labels, use .astype('category')."
)
MOST_CELLS_JUDGED = 1000  # distinct ones, to tell whether a column holds dates

# Looser than float(): "1,5", "$12" and "<0.01" were meant as numbers too.
NUMERAL = re.compile(r"[-+\u2212<>$€£\s]*[.,]?\d[\d.,\s]*([eE][-+]?\d+)?[%$€£]?")
# A few doses such as "5 mg" are levels; many different ones are numbers with a unit.
MEASUREMENT, FEW_LEVELS = re.compile(NUMERAL.pattern + r"([^\W\d]|[°/]){0,8}\.?"), 12


def listing(items: Sequence | np.ndarray | pd.Index, most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(repr(item) for item in pd.Index(items[:most]).tolist())
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def refuse(column: pd.Series, bad: np.ndarray | pd.Series, problem: str, advice: str) -> None:
    """Raise a ValueError that names the column and its bad rows, if it has any."""
    rows = column.index[np.asarray(bad)]
    if len(rows):
        noun = "row" if len(rows) == 1 else "rows"
        raise ValueError(f"Column {column.name!r} {problem} in {noun} {listing(rows)}. {advice}")


def refuse_missing(column: pd.Series) -> None:
    missing = column.isna()
    if column.dtype.kind not in "biufcmM":
        missing |= column.astype(str).str.strip() == ""
    refuse(column, missing, "is missing (NaN or blank)", "Fill or drop those rows first.")


def holds_dates(column: pd.Series) -> bool:
    """Are at least half of the distinct cells dates, times or durations?"""
    if column.dtype.kind in "biufcmM":
        return column.dtype.kind in "mM"
    cells = column.dropna().drop_duplicates().iloc[:MOST_CELLS_JUDGED]
    return 2 * sum(map(meant_as_date, cells)) >= len(cells) > 0


def holds_levels(column: pd.Series) -> bool:
    """Is this a column of labels, rather than of numbers or dates with a few words among them?"""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.infer_objects().dtype.kind in "biufc" or holds_dates(column):
        return False
    counts = column.dropna().map(_label).value_counts()
    number = MEASUREMENT if len(counts) > FEW_LEVELS else NUMERAL
    numerals = np.array([bool(number.fullmatch(label)) for label in counts.index], dtype=bool)
    return 2 * numerals.sum() < len(counts) and 2 * counts[numerals].sum() < counts.sum()


def as_numbers(column: pd.Series, advice: str = FOR_WORDS) -> np.ndarray:
    """The column as finite floats. Dates and durations count in days."""
    values = column.to_numpy()
    if values.dtype.kind in "biuf" and np.isfinite(values).all():
        return values.astype(float, copy=False)
    refuse_missing(column)
    column = column.infer_objects()
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    if holds_dates(column):
        numbers, kind, advice = as_days(column), "dates with one possible reading", FOR_DATES
    else:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        kind = "numbers"
    if (words := np.isnan(numbers)).any():
        problem = f"should hold {kind} but has {listing(column[words].unique())}"
        refuse(column, words, problem, advice)
    refuse(column, np.isinf(numbers), "is infinite", "Correct or drop those rows first.")
    return numbers


class Levels:
    """Indicators for every level of a column but the first, as in R's model formulas."""

    def __init__(self, column: pd.Series) -> None:
        codes, labels = _labelled(column)
        levels = list(dict.fromkeys(labels))
        if len(levels) > MAX_LEVELS:
            raise ValueError(
                f"Column {column.name!r} has {len(levels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. If it identifies the rows, leave it out."
            )
        if not isinstance(column.dtype, pd.CategoricalDtype):
            levels.sort()
        self.levels = levels
        self.names = [f"{column.name}={level}" for level in levels[1:]]
        self.encoder = OneHotEncoder(
            categories=[levels], handle_unknown="ignore", sparse_output=False
        ).fit(labels[:, None])
        self.shares = np.bincount(codes) @ self.encoder.transform(labels[:, None]) / len(codes)

    def encode(self, column: pd.Series) -> np.ndarray:
        """A level not seen in training gets the training average of the indicators."""
        codes, labels = _labelled(column)
        indicators = self.encoder.transform(labels[:, None])
        if (unseen := ~indicators.any(axis=1)).any():
            indicators[unseen] = self.shares
            warnings.warn(
                f"Column {column.name!r} has levels not seen in training: "
                f"{listing(labels[unseen])}. They are treated as the average of the known levels.",
                stacklevel=2,
            )
        return indicators[codes, 1:]


def _labelled(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, and a text label for each code."""
    refuse_missing(column)
    codes, values = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    return codes, np.array([_label(value) for value in values], dtype=object)


def _label(value: object) -> str:
    """1, 1.0 and " 1" are one level."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()
