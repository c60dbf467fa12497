"""The numbers and labels in a table's columns, as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from simstudy.foreign.sheet import TEXT, ResultSheet, fold

MISSING = [
    *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "\\n", "none", "missing"),
    *(".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "#n/a", "#div/0!", "#num!", "#value!"),
]
WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0"}
MINUS = "[\N{MINUS SIGN}\N{EN DASH}]"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
# A terminal's colour codes, control characters other than white space, and spaces of no width.
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f\u200b\ufeff]")
EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234 are numbers with either decimal mark.


def _pattern(decimal: str) -> str:
    """A number with this decimal mark, and perhaps with its thousands set apart."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_spacers(decimal)}]\d{{3}})+)"
    mark = re.escape(decimal)
    return rf"[+-]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf|infinity)"


def _spacers(decimal: str) -> str:
    return SPACERS + ("," if decimal == "." else ".")


def _is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def _spelling(column: pd.Series) -> pd.Series:
    """Lower case, with a plain minus sign, and null for the usual ways to write a gap."""
    text = column.astype(TEXT).str.strip().str.lower().str.replace(MINUS, "-", regex=True)
    return text.mask(text.isin(MISSING))


def decimal_mark(sheet: ResultSheet, columns: Sequence[pd.Series]) -> str:
    """The mark that the columns' numbers show. It is never guessed from the likes of 1,234."""
    texts = [column.astype(TEXT) for column in columns if _is_text(column)]
    if sheet.separator != ";" and not any(t.str.contains(",", regex=False).any() for t in texts):
        return "."
    for text in map(_spelling, texts):
        point, comma = (text.str.fullmatch(_pattern(mark)).sum() for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
    for text in texts:
        advice = "could have decimals or thousands. Give --decimal . or --decimal ,"
        sheet.refuse(text, _spelling(text).str.fullmatch(EITHER), advice)
    return "."


def numbers(sheet: ResultSheet, column: pd.Series, decimal: str) -> pd.Series:
    """A column as floats. Gaps become NaN, and anything else that is no number is refused."""
    if not _is_text(column):
        return _floats(column)
    if decimal == "." and column.dtype == TEXT:
        with suppress(ValueError):  # Most files need no more than this, which is much quicker.
            return _floats(column.mask(column.isin(["", "NA"])))
    text = _spelling(column)
    wrong = ~text.str.fullmatch(_pattern(decimal))
    if wrong.any():
        text = text.replace(WORDS)
        problem = f"is not a number with the decimal mark {decimal!r}. Write NA for a failed run."
        sheet.refuse(column, ~text.str.fullmatch(_pattern(decimal)), problem)
    return _parsed(text, decimal)


def _parsed(text: pd.Series, decimal: str) -> pd.Series:
    text = text.str.replace(f"[{_spacers(decimal)}]", "", regex=True)
    return _floats(text if decimal == "." else text.str.replace(",", ".", regex=False))


def _floats(column: pd.Series) -> pd.Series:
    values = column.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return pd.Series(values, column.index, name=column.name)


def labels(column: pd.Series, decimal: str) -> pd.Series:
    """A column of levels: numbers if all are, so that they sort, and else text. Blanks are null."""
    if column.dtype.kind == "f":
        return _whole_if_all_are(as_typed(column))
    if column.dtype != TEXT:
        return column
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    levels = pd.Series(distinct, dtype=TEXT)
    text = _spelling(levels).mask(levels.str.lower() == "none", "none")  # None is a level.
    coded = text.str.match(r"0\d") | text.str.fullmatch(r"[+-]?\d{16,}")  # 007, or a long seed.
    if text.notna().any() and (text.str.fullmatch(_pattern(decimal)) & ~coded).all():
        levels = _whole_if_all_are(_parsed(text, decimal))
    else:
        levels = levels.map(label, na_action="ignore").astype(TEXT).replace("", None)
        levels = levels.astype("category")  # Rows are then grouped by small numbers.
    return levels.take(codes).set_axis(column.index).rename(column.name)


def _whole_if_all_are(levels: pd.Series) -> pd.Series:
    are_whole = (levels.dropna().abs().clip(upper=2**51 + 0.5) % 1 == 0).all()
    return levels.astype("Int64") if are_whole else levels


def as_typed(column: pd.Series) -> pd.Series:
    """Stata's 0.1 has single precision, and is 0.10000000149 as a double. This gives 0.1."""
    if column.dtype != np.float32:
        return column
    codes, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
    return pd.Series(distinct.astype(str).astype(float)[codes], column.index, name=column.name)


def find_level(column: pd.Series, typed: str, decimal: str) -> Any:
    """The level of the column that the user typed, if there is one."""
    number = labels(pd.Series([typed.replace(".", decimal)], dtype=TEXT), decimal).dropna()
    spellings = [typed, label(typed), *(n for n in number if not isinstance(n, str))]
    levels = column.dropna().unique()
    return next((level for level in levels if level in spellings or str(level) == typed), None)


def label(text: str) -> str:
    """Text that looks the same is one label."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def check_spelling(sheet: ResultSheet, column: pd.Series) -> None:
    """Refuse a rare label that is a common one but for its case or a full stop."""
    counts = column.value_counts() if column.dtype == "category" else {}
    commonest: dict[str, str] = {}
    for name, count in counts.items():
        usual = commonest.setdefault(fold(str(name)).rstrip("."), name)
        if 0 < 2 * count < counts[usual]:
            sheet.refuse(column, column == name, f"looks like a slip for {usual!r}. Correct it.")
