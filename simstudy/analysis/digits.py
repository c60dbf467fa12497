"""Numbers as text, with only the digits that their Monte Carlo errors justify."""

import math

import pandas as pd

MISSING = "NA"


def format_estimate(value: float, mcse: float) -> str:
    """A value with its Monte Carlo standard error in brackets.

    Parameters
    ----------
    value, mcse : float
        Either may be missing.

    Returns
    -------
    str
        The MCSE to two significant digits, and the value to the same place.

    Examples
    --------
    >>> format_estimate(0.016766, 0.004779)
    '0.0168 (0.0048)'
    """
    if pd.isna(value):
        return MISSING
    if pd.isna(mcse) or not math.isfinite(mcse) or not math.isfinite(value):
        return f"{value + 0.0:.4g} ({MISSING})"
    if mcse == 0:
        return f"{value + 0.0:.{15 if float(value).is_integer() and abs(value) < 1e9 else 6}g} (0)"
    place = _exponent(mcse, digits=2) - 1
    rounded = round(float(value), -place) + 0.0  # Adding zero turns -0.0 into 0.0.
    size = _exponent(max(abs(rounded), mcse), digits=15)
    place = max(place, size - 14)  # A float has no more digits to give.
    if -5 < size < 6 and place > -10:
        decimals = max(-place, 0)
        return f"{rounded:.{decimals}f} ({round(float(mcse), -place):.{decimals}f})"
    return f"{rounded:.{max(size - place, 0)}e} ({mcse:.1e})"


def _exponent(number: float, digits: int) -> int:
    """The power of ten of a number once it is rounded to so many significant digits."""
    return int(f"{number:.{digits - 1}e}".partition("e")[2])
