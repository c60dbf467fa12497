import numpy as np
import pytest


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 1 + 4 + 9 + 16),
        ({"penalize_biases": False}, 4 + 16),
        ({"penalty": "elimination"}, 1 / 2 + 4 / 5 + 9 / 10 + 16 / 17),
    ],
)
def test_penalty_by_hand(X, y, fit_one, settings, expected):
    free, penalised = (
        fit_one(X[:, :1], y, 1, decay, start_weights=np.arange(1, 5), max_iter=0, **settings)
        for decay in (0, 0.5)
    )
    assert penalised.objective - free.objective == pytest.approx(0.5 * expected)
