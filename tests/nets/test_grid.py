import subprocess
import sys

import numpy as np
import pytest

from simstudy.nets import fit_grid


def test_fits_come_in_the_order_of_the_grid(X, y):
    fits = fit_grid(X, y, hidden=[2, (1, 2)], decay=[0.1, 0], starts=2, max_iter=1)
    expected = [(h, d, s) for h in (2, (1, 2)) for d in (0.1, 0) for s in (0, 1)]
    assert [(fit.hidden, fit.decay, fit.start) for fit in fits] == expected
    assert len({fit.objective for fit in fits}) == 8


def test_a_fit_is_the_same_in_any_grid(X, y):
    alone = fit_grid(X, y, hidden=np.int64(3), decay=0, starts=2, seed=4)[1]
    among = fit_grid(X, y, hidden=[1, 3], decay=[0.1, 0.0], starts=3, seed=4)[10]
    assert alone.weights.tobytes() == among.weights.tobytes()


def test_seed_changes_the_starts(X, y):
    first, second = (fit_grid(X, y, 2, starts=1, max_iter=0, seed=seed)[0] for seed in (0, 1))
    assert first.objective != second.objective


def test_no_units_is_least_squares_at_every_decay(X, y):
    design = np.c_[np.ones(len(X)), X]
    expected = design @ np.linalg.solve(design.T @ design, design.T @ y)
    for fit in fit_grid(X, y, hidden=[0], decay=[0, 10], starts=2):
        np.testing.assert_allclose(fit.predict(X), expected, atol=1e-9)
        assert fit.objective == pytest.approx(np.sum((y - expected) ** 2) / y.var())
        assert fit.converged


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"hidden": []}, "hidden must have at least one level"),
        ({"hidden": [-1]}, "hidden must be a whole number, at least 0; got -1"),
        ({"hidden": [2.5]}, "hidden must be a whole number"),
        ({"hidden": [(2, 0)]}, "each layer of hidden must be"),
        ({"hidden": [10**9]}, "the limit is 5,000,000"),
        ({"decay": [-0.1]}, "decay must be a finite number, at least 0"),
        ({"decay": "1e-4"}, "decay must be a finite number"),
        ({"decay": [np.nan]}, "decay must be a finite number"),
        ({"starts": 0}, "starts must be a whole number, at least 1"),
        ({"seed": 1.5}, "seed must be a whole number"),
    ],
)
def test_bad_grid_is_named(X, y, keywords, message):
    with pytest.raises(ValueError, match=message):
        fit_grid(X, y, **{"hidden": [1]} | keywords)


def test_the_core_loads_no_heavy_library():
    code = "import sys, simstudy.nets; sys.exit(bool({'scipy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
