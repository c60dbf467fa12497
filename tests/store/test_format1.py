"""Results that release 0.1.0 stored open whole, and an unedited study draws the same numbers."""

import platform
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RELEASED = Path(__file__).parents[1] / "data" / "format1"
RUNS = "results/released/runs.parquet"


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED, project.folder, dirs_exist_ok=True)
    project.results = project.folder / "results" / "released"
    return project


def as_if_by_these_versions(released):
    """Runs are reused only under the same Python and packages."""
    today = {"python": platform.python_version(), "numpy": np.__version__}
    released.rewrite_chunks(lambda record: record["packages"].update(today))
    released.before = released.chunks()


def stored_runs():
    return pd.read_parquet(RELEASED / RUNS)


def test_every_kind_of_stream_gives_the_released_numbers(released):
    """Setups, data, shared levels, methods, starts, metrics, and both global generators."""
    released.same(released.run(study="released", out="fresh"), stored_runs())
    for path in RELEASED.glob("results/released/data/*.parquet"):
        fresh = pd.read_parquet(Path("fresh/results/released/data", path.name))
        assert np.array_equal(np.stack(fresh["x"]), np.stack(pd.read_parquet(path)["x"]))


def test_they_open_in_report_compare_and_verify_and_are_left_as_they_were(released):
    tables = {path: path.read_bytes() for path in released.results.glob("*.*")}
    assert "no longer" not in released.command("report", "released")
    page = Path("figures/released/report.html").read_text()
    assert "ValueError: no fit" in page
    assert "pick" in released.command("compare", "released", "jitter")
    assert "50 of 50 runs are bit-identical" in released.command("verify", "released")
    assert all(path.read_bytes() == content for path, content in tables.items())


def test_confirmed_runs_are_reused_and_no_old_chunk_is_deleted(released):
    as_if_by_these_versions(released)
    runs, then = released.run(study="released"), stored_runs()
    released.same(runs, then)
    reused = runs["run_seconds"] == then["run_seconds"]
    assert reused.sum() == 156
    released.command("clean", "released")
    assert released.before < released.chunks()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [("== 5", "in (5, 7)"), ("import random\n", "import random\nlen = sum\n")],
    ids=["in one replicate", "outside the functions"],
)
def test_runs_of_an_edited_study_are_not_adopted(released, old, new):
    as_if_by_these_versions(released)
    released.edit(old, new, "released.py")
    released.same(released.run(study="released"), released.run(study="released", out="fresh"))
