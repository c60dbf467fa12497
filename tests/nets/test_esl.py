"""The core beside what R's nnet gives on the sum of sigmoids of ESL, section 11.6."""

import numpy as np
import pytest
from scipy.special import expit

from simstudy.nets import fit_many

NOISE_VARIANCE = 0.32652293 / 4


def draw(rng, cases):
    X = rng.normal(size=(cases, 2))
    return X, expit(X @ [[3, 3], [3, -3]]).sum(axis=1) + rng.normal(0, NOISE_VARIANCE**0.5, cases)


# nnet's median over 24 training sets, and how far from it another 24 may fall.
@pytest.mark.parametrize(
    ("hidden", "decay", "nnet", "factor"),
    [
        (2, 0, 1.10, 1.1),
        (5, 0, 1.50, 1.2),
        (10, 0, 2.76, 1.5),
        (10, 0.0005, 1.96, 1.2),
        (10, 0.1, 1.12, 1.1),
    ],
)
def test_relative_test_error_is_about_nnets(hidden, decay, nnet, factor):
    rng = np.random.default_rng(0)
    X_test, y_test = draw(rng, 5000)
    X, y = zip(*[draw(rng, 100) for _ in range(24)] * 5, strict=True)
    fits = fit_many(X, y, [hidden] * len(X), [decay] * len(X), rng.spawn(len(X)))
    errors = [np.mean((fit.predict(X_test) - y_test) ** 2) / NOISE_VARIANCE for fit in fits]
    assert nnet / factor < np.median(errors) < nnet * factor
