import numpy as np
import pytest

from simstudy.report import stored, tallies
from simstudy.report.stored import Stored


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(stored, "BATCH_ROWS", 70)


def test_failures_are_counted_across_batches(tmp_path, store):
    def fail(runs):
        runs.loc[runs["trim"].notna() & (runs["replicate"] >= 20), "run_status"] = "timeout"
        runs.loc[4, ["run_status", "run_message"]] = "error", "Singular"
        return runs

    found = tallies.failures(Stored(store(tmp_path, edit=fail)))
    assert found[["n", "trim", "run_message", "run_count", "replicate"]].to_numpy().tolist() == [
        [20, 0.1, "Singular", 1, 1],
        *([n, trim, "", 10, 20] for n in (20, 100) for trim in (0.1, 0.2)),
    ]


def test_endless_messages_are_pooled_and_still_add_up(tmp_path, store, monkeypatch):
    monkeypatch.setattr(tallies, "MAX_MESSAGES", 5)
    results = store(tmp_path, edit=lambda runs: runs.assign(run_warnings=runs.index.astype(str)))
    found = tallies.warnings(Stored(results))
    assert found["run_message"].nunique() == 5 + 1
    assert found["run_count"].sum() == 180


def test_the_range_of_the_truth_covers_all_runs(tmp_path, store):
    results = store(tmp_path, edit=lambda runs: runs.assign(truth=np.arange(180.0)))
    assert tallies.truths(Stored(results)).to_numpy().tolist() == [["student", "", 0, 179]]
