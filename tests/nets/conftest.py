import json
from pathlib import Path

import numpy as np
import pytest

from simstudy.nets import fit_many

DATA = Path(__file__).parent / "data"
INFERT = Path(__file__).parents[2] / "examples" / "data" / "infert.csv"


@pytest.fixture(scope="session")
def reference():
    return json.loads((DATA / "reference.json").read_text())


@pytest.fixture(scope="session")
def infert():
    """The recorded neuralnet fit, and the inputs and response of all 248 women."""
    table = np.loadtxt(INFERT, delimiter=",", skiprows=1, usecols=(1, 2, 3, 5, 4))
    return json.loads((DATA / "infert_fit.json").read_text()), table[:, :4], table[:, 4]


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(60, 3))


@pytest.fixture
def y(X):
    return np.tanh(2 * X[:, 0] - X[:, 1]) + 0.2 * np.random.default_rng(1).normal(size=len(X))


@pytest.fixture(scope="session")
def fit_one():
    """`fit_many` for a single fit."""

    def fit(X, y, hidden=3, decay=0.1, seed=0, **keywords):
        for name in {"case_weights", "validation", "start_weights"} & set(keywords):
            keywords[name] = [keywords[name]]
        return fit_many([X], [y], [hidden], [decay], [np.random.default_rng(seed)], **keywords)[0]

    return fit
