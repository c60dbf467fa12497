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

    assert tallies.failures(Stored(store(tmp_path, edit=fail))) == [
        ("trimmed", "timeout", "", 40, "student, n = 20, trimmed, trim = 0.1, replicate = 20"),
        ("trimmed", "error", "Singular", 1, "student, n = 20, trimmed, trim = 0.1, replicate = 1"),
    ]


def test_endless_messages_are_pooled_and_still_add_up(tmp_path, store, monkeypatch):
    monkeypatch.setattr(tallies, "MAX_MESSAGES", 5)
    results = store(tmp_path, edit=lambda runs: runs.assign(run_warnings=runs.index.astype(str)))
    found = tallies.warnings(Stored(results))
    assert len(found) <= 5 + 2
    assert sum(message.runs for message in found) == 180


def test_the_range_of_the_truth_covers_all_runs(tmp_path, store):
    results = store(tmp_path, edit=lambda runs: runs.assign(truth=np.arange(180.0)))
    assert tallies.truths(Stored(results)).to_numpy().tolist() == [["student", 0, 179]]
