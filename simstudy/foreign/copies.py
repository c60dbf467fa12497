"""Rows that are in a table twice, as when one job's results were joined to it twice.

Discrete results repeat by chance, so a repeat alone proves nothing. Each test here asks for more
repetition than chance would give.
"""

import numpy as np
import pandas as pd

ODDS_BITS = 25  # Chance may give what we call a copy about once in 2**25 tables.
MULTIPLIER = 0x9E3779B97F4A7C15  # Any large odd number serves the hash of a stretch of rows.


def row_codes(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """A count from 0 for each row, equal for rows that are equal in all of the columns."""
    codes = pd.factorize(columns[0], use_na_sentinel=False)[0]
    for column in columns[1:]:
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own, size_hint=len(distinct))[0]
    return codes


def tally(cell: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct row's count, and its cell; and each cell's greatest common divisor of those."""
    counts = np.bincount(row)
    owner = np.empty(len(counts), np.intp)
    owner[row] = cell
    divisor = np.zeros(cell.max() + 1, np.int64)
    np.gcd.at(divisor, owner, counts)
    return counts, owner, divisor


def find_copy(cell: np.ndarray, row: np.ndarray) -> tuple[int, int] | None:
    """Find a row that is a copy of an earlier one, if the repeats are beyond chance.

    Parameters
    ----------
    cell, row : ndarray of int
        From `row_codes`: each row's cell, and its cell together with its content.

    Returns
    -------
    tuple of two ints, or None
        The positions of a row and of its copy.

    Examples
    --------
    >>> find_copy(np.zeros(20, int), np.tile(np.arange(10), 2))
    (0, 10)
    >>> find_copy(np.zeros(20, int), np.tile([0, 1], 10)) is None
    True
    """
    if row.max(initial=-1) + 1 == len(row):  # No row repeats.
        return None
    counts, owner, divisor = tally(cell, row)
    if (copied := _copied_cell(counts, owner, divisor)) is not None:
        first, second = np.flatnonzero(row == row[(cell == copied).argmax()])[:2]
        return int(first), int(second)
    order = np.argsort(cell, kind="stable")
    pair = _repeated_stretch(row[order], counts / np.bincount(cell)[owner])
    return None if pair is None else (int(order[pair[0]]), int(order[pair[1]]))


def _copied_cell(counts: np.ndarray, owner: np.ndarray, divisor: np.ndarray) -> int | None:
    """A cell in which every distinct row occurs an even number of times, or a multiple of 3, ...

    By chance, each count is even at most half of the time. A small table has too few counts for
    that argument, and is refused only if all of its rows occur equally often.
    """
    distinct = np.bincount(owner)
    copied = (divisor > 1) & (distinct >= ODDS_BITS)
    if counts.min() == counts.max() and (distinct - 1).sum() >= 4:
        copied |= distinct > counts[0]
    return int(copied.argmax()) if copied.any() else None


def _repeated_stretch(row: np.ndarray, share: np.ndarray) -> tuple[int, int] | None:
    """Where two stretches of a cell's rows are equal, and too long to be so by chance.

    A row weighs -log2 of its probability after the row before it, judged from the cell's other
    rows. So a sorted or periodic column weighs nothing, a coin toss one bit, and a continuous
    result log2 of the cell's size. Stretches that weigh enough are compared by a rolling hash.
    """
    step = row_codes(row[:-1], row[1:])
    same_step, same_row = np.bincount(step)[step], np.bincount(row[:-1])[row[:-1]]
    # Two of each count are the stretch and its supposed copy, which are no evidence of chance.
    others = np.where(same_row > 2, np.maximum(same_step - 2, 1), 0)
    chance = (others + share[row[1:]]) / np.maximum(same_row - 1, 1)
    bits = -np.log2(np.where(same_step > 1, chance, 1))
    weight = np.concatenate([[0], np.cumsum(np.rint(1024 * bits).astype(np.int64))])
    enough = 1024 * (ODDS_BITS + 2 * np.log2(len(row)))  # Any two rows could begin the stretches.
    end = np.searchsorted(weight, weight + int(enough)) + 1
    begin = np.flatnonzero(end <= len(row))
    powers, inverses = (
        np.cumprod(np.full(len(row), factor, np.uint64))
        for factor in (MULTIPLIER, pow(MULTIPLIER, -1, 2**64))
    )
    sums = np.append(np.uint64(0), np.cumsum(pd.util.hash_array(row + 1) * powers))
    hashes = (sums[end[begin]] - sums[begin]) * inverses[begin]
    again = pd.Index(hashes).duplicated()
    if not again.any():
        return None
    return int(begin[(hashes == hashes[again.argmax()]).argmax()]), int(begin[again.argmax()])
