import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import summarize
from simstudy.cli import parse


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"method": ["CC", "naïve"] * 20, "dataset": np.repeat(range(1, 21), 2)})
    shared = np.repeat(rng.normal(0, 1500, 20), 2)
    return frame.assign(b=(shared + rng.normal(0, 300, 40)).round(2), se=1500.25)


@pytest.fixture
def run(tmp_path):
    """Summarize a frame or a file's content, and return what --out wrote."""

    def run(content, *flags, name="in.csv", out="out.parquet"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        args = parse(["summarize", str(tmp_path / name), *flags, "--out", str(tmp_path / out)])
        assert args.module.main(args) == 0
        return (pd.read_csv if out.endswith("csv") else pd.read_parquet)(tmp_path / out)

    return run


@pytest.fixture
def expected():
    """What the analysis gives for a clean frame."""

    def expected(table, by="method", **options):
        runs = table.rename(columns={"b": "estimate", "dataset": "replicate"})
        return summarize(runs if "truth" in runs else runs.assign(truth=0.5), by, **options)

    return expected


@pytest.fixture
def assert_same():
    def assert_same(found, wanted):
        assert found.columns.tolist() == wanted.columns.tolist()
        assert found["method"].tolist() == wanted["method"].tolist()
        assert found["measure"].tolist() == wanted["measure"].tolist()
        numbers = ["value", "mcse", "n_ok", "n_failed"]
        np.testing.assert_allclose(found[numbers], wanted[numbers], rtol=1e-12)

    return assert_same


@pytest.fixture
def values():
    """One measure's values in a summary, cell by cell."""

    def values(summary, measure, column="value"):
        return summary[column][summary["measure"] == measure].tolist()

    return values
