import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.foreign.copies import find_copy, row_codes

FLAGS = ["--estimate", "b", "--by", "method"]
DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "rounded": lambda rng, n: rng.normal(size=n).round(2),
    "proportion": lambda rng, n: rng.binomial(37, 0.3, n) / 37,
    "coin": lambda rng, n: rng.binomial(1, 0.5, n),
    "rare": lambda rng, n: rng.binomial(1, 0.01, n),
    "constant": lambda rng, n: np.ones(n),
}
JOINED = {
    "below": lambda t: pd.concat([t, t]),
    "row by row": lambda t: pd.concat([t, t]).sort_index(),
    "shuffled": lambda t: pd.concat([t, t]).sample(frac=1, random_state=0),
    "three times": lambda t: pd.concat([t, t, t]),
    "in part": lambda t: pd.concat([t, t[40:80]]),
    "one method": lambda t: pd.concat([t, t[t["method"] == "b"]]),
    "with a source": lambda t: pd.concat([t.assign(file="x"), t.assign(file="y")]),
    "with row numbers": lambda t: pd.concat([t, t]).assign(row=range(2 * len(t))),
}


def results(kind, **columns):
    draws = DRAWS[kind](np.random.default_rng(0), 200)
    return pd.DataFrame({"method": ["a", "b"] * 100, "b": draws, **columns})


@pytest.mark.parametrize("how", JOINED)
@pytest.mark.parametrize(
    "table",
    [
        results("normal"),
        results("normal", i=np.repeat(range(100), 2)),
        results("rare", key=np.repeat([f"s{n * 7919 % 1000}" for n in range(100)], 2)),
    ],
    ids=["no data set", "numbered", "rare events"],
)
def test_a_file_that_was_joined_twice_is_refused(run, table, how):
    with pytest.raises(ValueError, match="joined twice"):
        run(JOINED[how](table), *FLAGS)


@pytest.mark.parametrize("kind", ["coin", "proportion"])
def test_discrete_results_twice_are_refused_by_their_order(run, kind):
    with pytest.raises(ValueError, match="row 202 repeats row 2,"):
        run(JOINED["below"](results(kind)), *FLAGS)


def test_a_tiny_file_twice_is_refused(run):
    with pytest.raises(ValueError, match="row 8 repeats row 2,"):
        run(JOINED["below"](results("normal")[:6]), *FLAGS)


def test_renumbering_the_data_sets_hides_no_copy(run):
    with pytest.raises(ValueError, match="one seed"):
        run(JOINED["below"](results("normal")).assign(rep=np.repeat(range(200), 2)), *FLAGS)


def test_a_forgotten_factor_is_refused_whatever_the_data_sets_are_called(run):
    with pytest.raises(ValueError, match=r"row 4, column 'i'.*add a --by column"):
        run(results("normal", i=np.repeat(range(50), 4), n=[10, 10, 20, 20] * 50), *FLAGS)


@pytest.mark.parametrize("kind", DRAWS)
def test_honest_results_pass_beside_columns_that_repeat(run, values, kind):
    table = results(kind, x=np.tile(np.repeat(range(5), 2), 20))
    table["events"] = (table["b"] * 37).round()
    for rows in (table, table.sort_values("b")):
        assert values(run(rows, *FLAGS), "empirical_se", "n_ok") == [100, 100]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(DRAWS)),
    st.integers(30, 3000),
    st.integers(1, 8),
    st.sampled_from(["drawn", "sorted", "equal methods"]),
    st.integers(0, 2**32),
)
def test_chance_raises_no_alarm(kind, n, cells, order, seed):
    draws = DRAWS[kind](np.random.default_rng(seed), n * cells)
    if order == "equal methods":
        draws = np.repeat(draws[:n], cells)
    cell = np.tile(np.arange(cells), n)
    assert find_copy(cell, row_codes(np.sort(draws) if order == "sorted" else draws, cell)) is None
