"""Tables and cells that were copied whole, where the results are too coarse for `copies` to tell.

`copies` looks for a repeated stretch anywhere, so it needs a long one. A whole copy can lie in only
a few ways, so much less evidence proves it, and the evidence of all the cells counts together.
Evidence is in bits: -log2 of the chance that honest results would repeat so.
"""

from collections.abc import Iterator
from math import lgamma, log, log2

import numpy as np
import pandas as pd

from simstudy.analysis.means import Stretches
from simstudy.foreign.copies import tally

ENOUGH_BITS = 20  # Once in a million tables.
BITS_A_CHANGE = 4  # The most that one change of value down a column may count for.
MOST_COPIES = 5  # Counts that share a larger divisor come from a balanced design.

Pair = tuple[int, int]


def find_doubling(cell: np.ndarray, row: np.ndarray) -> Pair | None:
    """Find a row and its copy, if the table or a cell repeats as a whole, beyond chance.

    Parameters
    ----------
    cell, row : ndarray of int
        From `row_codes`: each row's cell, and its cell together with its results.

    Returns
    -------
    tuple of two ints, or None
        The positions of a row and of its copy.

    Examples
    --------
    >>> events = np.isin(np.arange(100), [3, 41, 60, 88]).astype(int)
    >>> find_doubling(np.zeros(200, int), np.tile(events, 2))
    (0, 100)
    >>> find_doubling(np.zeros(200, int), np.append(events, events[::-1])) is None
    True
    """
    counts, owner, divisor = tally(cell, row)
    if not (divisor > 1).any():
        return None
    order = np.argsort(cell, kind="stable")
    for rows, choices in _suspects(order, np.bincount(cell), divisor > 1):
        period, bits = _period(row[rows])
        if bits >= ENOUGH_BITS + log2(choices):
            return int(rows[0, 0]), int(rows[0, period])
    streaks = Stretches.of(row[order])  # Even in length, if each copy follows its row.
    if _all_multiples(counts, owner) or _all_multiples(streaks.sizes, owner[streaks.labels]):
        first, second = np.flatnonzero(row == row[0])[:2]
        return int(first), int(second)
    return None


def _suspects(
    order: np.ndarray, sizes: np.ndarray, divisible: np.ndarray
) -> Iterator[tuple[np.ndarray, int]]:
    """What may have been copied: all the cells of one size, and then each cell alone.

    Yields the rows' positions, in an array with a line for each cell, and how many such groups
    the table has: the more there are, the more often one repeats by chance.
    """
    first, distinct = np.cumsum(sizes) - sizes, np.unique(sizes)
    for size in np.setdiff1d(distinct, sizes[~divisible]):
        yield order[first[sizes == size, None] + np.arange(size)], len(distinct)
    for at in np.flatnonzero(divisible & (sizes >= ENOUGH_BITS)):
        yield order[None, first[at] : first[at] + sizes[at]], len(sizes)


def _period(cells: np.ndarray) -> tuple[int, float]:
    """After how many rows all these cells begin again, and the evidence; 0 bits if they never do.

    Methods that share data sets have their rare events in the same places. So the cells' nth rows
    count as one row, and an event that they share counts once.
    """
    hashes = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    rows = pd.factorize(hashes.sum(axis=0))[0]
    most = int(np.gcd.reduce(np.bincount(rows)))
    for copies in np.flatnonzero(most % np.arange(1, most + 1) == 0)[:0:-1] + 1:
        period = len(rows) // int(copies)
        if np.array_equal(rows[period:], rows[:-period]):
            return period, 0 if _is_sorted(cells[:, :period]) else _bits_of_repeat(rows[:period])
    return 0, 0.0


def _is_sorted(cells: np.ndarray) -> bool:
    """Whether equal rows stand together. Two sorted batches are equal if only their counts are."""
    return len(Stretches.of(cells.ravel()).labels) == len(np.unique(cells))


def _bits_of_repeat(rows: np.ndarray) -> float:
    """The evidence in these rows coming twice in the same order.

    It is the chance that a shuffle of both copies gives two equal halves. Rows that seldom
    change value may have been sorted by something else, and count for less.
    """
    counts, changes = np.bincount(rows), np.count_nonzero(np.diff(rows))
    shuffled = _log2_orders(2 * counts) - _log2_orders(counts)
    return min(shuffled, BITS_A_CHANGE * int(changes))


def _log2_orders(counts: np.ndarray) -> float:
    """The log of the number of ways to order things, given how many there are of each kind."""
    return (lgamma(counts.sum() + 1) - sum(lgamma(n + 1) for n in counts.tolist())) / log(2)


def _all_multiples(counts: np.ndarray, owner: np.ndarray) -> bool:
    """Whether every count of every cell is even, or a multiple of 3, ..., beyond chance.

    A count is even at most half of the time, so each gives a bit, but for a cell's last, which its
    size fixes. Cells with the same counts may be methods that agree, and count once.
    """
    if not 1 < np.gcd.reduce(counts) <= MOST_COPIES:
        return False
    order = np.lexsort((counts, owner))
    by_cell = np.split(counts[order], Stretches.of(owner[order]).first[1:])
    return sum(len(own) - 1 for own in {tuple(own.tolist()) for own in by_cell}) >= ENOUGH_BITS
