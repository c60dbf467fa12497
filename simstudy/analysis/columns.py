"""The columns of a summary."""

import pandas as pd

from simstudy.analysis.cells import TEXT

RESULT_COLUMNS = (
    "measure",
    "value",
    "mcse",
    "n_ok",
    "n_failed",
    "n_excluded",
    "compared_with",
    "caution",
)


def upgraded(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary stored in format 1, with the columns that summaries have gained since.

    Parameters
    ----------
    summary : DataFrame
        A summary of any format. It is not changed.

    Returns
    -------
    DataFrame
        The same rows. Where they were absent, `n_excluded` is 0, and `compared_with` and
        `caution` are empty.

    Examples
    --------
    >>> old = pd.DataFrame({"measure": ["bias"], "value": 0.1, "n_ok": 9, "n_failed": 0})
    >>> list(upgraded(old))[-3:]
    ['n_excluded', 'compared_with', 'caution']
    """
    empty = pd.Series("", summary.index, TEXT)
    added = {"n_excluded": 0, "compared_with": empty, "caution": empty}
    return summary.assign(**{name: fill for name, fill in added.items() if name not in summary})
