import numpy as np
import pandas as pd
import pytest

from simstudy.foreign.copies import row_codes
from simstudy.foreign.doubling import find_doubling

JOINED = {
    "below": lambda rng, x: np.concatenate([x, x]),
    "three times": lambda rng, x: np.concatenate([x, x, x]),
    "row by row": lambda rng, x: x.repeat(2, axis=0),
    "shuffled": lambda rng, x: rng.permutation(np.concatenate([x, x])),
}
HONEST = {
    "drawn": lambda rng, x: x,
    "sorted": lambda rng, x: np.sort(x, axis=0),
    "two sorted batches": lambda rng, x: np.concatenate([np.sort(h, 0) for h in np.split(x, 2)]),
    "equal methods": lambda rng, x: x[:, [0] * x.shape[1]],
    "nearly equal methods": lambda rng, x: np.where(rng.random(x.shape) < 0.02, x, x[:, :1]),
}


def found(results):
    """The search in results with a row a data set, and a column a cell."""
    cell = np.tile(np.arange(results.shape[1]), len(results))
    return find_doubling(cell, row_codes(results.ravel(), cell))


def events(*places, size=100):
    return np.isin(np.arange(size), places).astype(int)


@pytest.mark.parametrize(
    ("how", "trials", "chance", "cells"),
    [
        ("below", 1, 0.1, 1),
        ("below", 1, 0.03, 4),
        ("below", 100, 0.001, 1),
        ("three times", 1, 0.03, 4),
        ("row by row", 1, 0.05, 6),
        ("shuffled", 100, 0.03, 4),
    ],
)
def test_coarse_results_that_were_joined_twice_are_found(how, trials, chance, cells):
    rng = np.random.default_rng(0)
    for _ in range(50):
        once = rng.binomial(trials, chance, (100, cells))
        if np.count_nonzero(once) < 4:  # Fewer events can repeat by chance.
            continue
        results = JOINED[how](rng, once)
        row, copy = found(results)
        assert row < copy
        assert row % cells == copy % cells
        assert results.flat[row] == results.flat[copy]


@pytest.mark.parametrize("order", HONEST)
def test_honest_coarse_results_pass(order):
    rng = np.random.default_rng(0)
    for _ in range(1000):
        shape = rng.choice([4, 10, 20, 100, 200]), rng.choice([1, 2, 8, 30])
        results = rng.binomial(rng.choice([1, 10, 100]), rng.choice([0.003, 0.02, 0.3]), shape)
        assert found(HONEST[order](rng, results)) is None


def test_events_that_methods_share_count_once():
    shared = np.column_stack([events(7)] * 8)
    apart = np.column_stack([events(7 + 10 * method) for method in range(8)])
    assert found(np.tile(shared, (2, 1))) is None
    assert found(np.tile(apart, (2, 1))) == (0, 800)


def test_one_copied_cell_is_found_among_honest_ones():
    copied = np.tile(events(3, 41, 60, 88), 2)
    assert found(np.column_stack([events(5, 150, 170, size=200), copied])) == (1, 201)


@pytest.mark.parametrize("block", [1, 10, 50])
def test_results_that_follow_a_balanced_design_pass(block):
    assert found(np.tile([0, 1], 30).repeat(block)[:, None]) is None


def test_the_command_refuses_rare_events_twice_and_takes_them_once(run, values):
    hit = np.concatenate([events(3, 41), events(41, 77)])
    table = pd.DataFrame({"method": np.repeat(["a", "b"], 100), "hit": hit})
    flags = ["--metric", "hit", "--by", "method"]
    assert values(run(table, *flags), "hit") == [0.02, 0.02]
    with pytest.raises(ValueError, match=r"row 202 repeats row 2,.*joined twice"):
        run(pd.concat([table, table]), *flags)
    assert values(run(pd.concat([table, table]), *flags, "--unpaired"), "hit", "n_ok") == [200, 200]
