import json
from pathlib import Path

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "examples" / "data"


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def iris():
    return pd.read_csv(DATA / "iris.csv")


@pytest.fixture
def infert():
    return pd.read_csv(DATA / "infert.csv")


@pytest.fixture
def r_values():
    return json.loads((HERE / "reference" / "r_values.json").read_text())


@pytest.fixture
def infert_fit():
    return json.loads((HERE.parent / "nets" / "data" / "infert_fit.json").read_text())
