"""Working through a long table: a block of rows at a time, or on a sample."""

import numpy as np

BLOCK_ROWS = 2048  # few enough for what is computed from them to stay in the cache
SEARCH_ROWS = 20_000  # enough on which to find a model's shape


def blocks(rows: int) -> list[slice]:
    return [slice(first, first + BLOCK_ROWS) for first in range(0, rows, BLOCK_ROWS)]


def sample_rows(rows: int, most: int, rng: np.random.Generator) -> np.ndarray | slice:
    """An index of all the rows or, if there are more than `most`, of that many random ones."""
    return np.sort(rng.choice(rows, most, replace=False)) if rows > most else slice(None)
