"""Dates, times and durations, in whatever form a table holds them, as numbers of days."""

import datetime
import re

import numpy as np
import pandas as pd

DAY = 86_400  # seconds
MOMENTS = datetime.date, np.datetime64, pd.Period
DURATIONS = datetime.timedelta, np.timedelta64
TEMPORAL = (*MOMENTS, *DURATIONS, datetime.time)

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|(nov|dec)(ember)?)"
)
_DAY, _CLOCK = r"\d\d?(st|nd|rd|th)?", r"([t,\s]+\d\d?:\d\d.*)?"
_GAP = r"[-/.,\s]*"
_CLEAR = (
    rf"\d{{4}}[-/]\d\d?[-/]\d\d?{_CLOCK}",  # 2020-01-31, 2020-01-31T08:00:00+01:00
    r"\d{4}-(0[1-9]|1[0-2])",  # 2020-01
    rf"({_DAY}{_GAP})?{_MONTH}{_GAP}\d{{4}}{_CLOCK}",  # 31 Jan 2020, 31jan2020, January 2020
    rf"{_MONTH}{_GAP}{_DAY}[-/,\s]+\d{{4}}{_CLOCK}",  # January 31, 2020
)
_UNCLEAR = (
    rf"\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}{_CLOCK}",  # 01/02/2020: is the day or the month first?
    rf"\d\d?{_GAP}{_MONTH}{_GAP}\d\d",  # 01-Feb-20: which is the year, and of what century?
)
DATE = re.compile("|".join(_CLEAR), re.IGNORECASE)
UNCLEAR_DATE = re.compile("|".join(_UNCLEAR), re.IGNORECASE)
QUARTER = re.compile(r"\d{4}-?Q[1-4]")
TIME_OF_DAY = re.compile(r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?")


def meant_as_date(cell: object) -> bool:
    """Is this a date, a time or a duration, or text that looks like one?"""
    if not isinstance(cell, str):
        return isinstance(cell, TEMPORAL)
    return any(form.fullmatch(cell.strip()) for form in (DATE, UNCLEAR_DATE, QUARTER, TIME_OF_DAY))


def as_days(column: pd.Series) -> np.ndarray:
    """Days since 1970 began in UTC, or the length in days. A cell that is neither gives NaN."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        values = column.to_numpy()
        return (values - np.zeros((), values.dtype)) / np.timedelta64(1, "D")
    codes, cells = pd.factorize(column)
    return np.array([_seconds(cell) for cell in cells])[codes] / DAY


def _seconds(cell: object) -> float:
    if isinstance(cell, str):
        cell = _parse(cell.strip())
    if isinstance(cell, pd.Period):
        cell = cell.start_time
    if isinstance(cell, MOMENTS):
        return pd.Timestamp(cell).timestamp()
    if isinstance(cell, DURATIONS):
        return pd.Timedelta(cell).total_seconds()
    if isinstance(cell, datetime.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    return np.nan


def _parse(text: str) -> pd.Timestamp | pd.Period | datetime.time | None:
    if TIME_OF_DAY.fullmatch(text):
        return datetime.time.fromisoformat(text)
    try:
        if QUARTER.fullmatch(text):
            return pd.Period(text)
        return pd.Timestamp(text) if DATE.fullmatch(text) else None
    except ValueError:  # such as the 31st of February
        return None
