import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
import seaborn as sns

from simstudy.report import new_figure, publish


@pytest.fixture(scope="module")
def results(tmp_path_factory, store):
    return store(tmp_path_factory.mktemp("results"))


def blank():
    """Nothing <at all>."""
    return new_figure(1, 1).subplots()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_study_with_its_own_figures_gets_only_those(results, tmp_path):
    written = publish(results, tmp_path, {"blank": blank}, notice="Out of <date>.")
    assert sorted(written) == sorted(tmp_path.iterdir())
    assert names(tmp_path) == ["blank.pdf", "blank.png", "report.html"]
    page = (tmp_path / "report.html").read_text()
    assert "Nothing &lt;at all&gt;." in page
    assert 'role="alert">Out of &lt;date&gt;.' in page


def test_tables_are_wired_by_name_and_no_figure_changes_anothers(tmp_path, store):
    seen = []

    def spoil(summary, estimates, runs, colour="red"):
        seen.append((len(runs), len(estimates), "mcse" in summary, "method" in runs, colour))
        del runs["method"]
        return blank()

    publish(store(tmp_path / "r", estimands=["a", "b"]), tmp_path, {"a": spoil, "b": spoil})
    assert seen == [(180, 360, True, True, "red")] * 2


def test_own_figures_meet_levels_in_their_declared_order(tmp_path, store):
    seen = []

    def look(runs, summary):
        seen.extend(table["how"].dropna().unique().tolist() for table in (runs, summary))
        return blank()

    methods = {"m": {"how": ["z", "a", "k"]}}
    results = store(tmp_path, methods=methods, edit=lambda runs: runs.sort_values("how"))
    publish(results, tmp_path, {"look": look})
    assert seen == [["z", "a", "k"]] * 2


def test_axes_and_grids_are_taken_closed_and_jittered_alike(results, tmp_path):
    def strip(runs):
        return sns.stripplot(runs, x="method", y="estimate")

    def grid(runs):
        return sns.FacetGrid(runs, height=1)

    before, state = plt.get_fignums(), np.random.get_state()[1].tolist()
    publish(results, tmp_path, {"first": strip, "grid": grid, "again": strip})
    assert (tmp_path / "first.png").read_bytes() == (tmp_path / "again.png").read_bytes()
    assert (plt.get_fignums(), np.random.get_state()[1].tolist()) == (before, state)


def test_a_failing_figure_spares_the_rest_and_leaves_no_old_picture(results, tmp_path):
    def broken(runs):
        return runs["nope"]

    publish(results, tmp_path, {"broken": blank})
    line = broken.__code__.co_firstlineno + 1
    where = rf"figure 'broken' \(.*test_publication.py, line {line}\): KeyError: 'nope'"
    with pytest.raises(ValueError, match=where):
        publish(results, tmp_path, {"broken": broken, "blank": blank})
    assert names(tmp_path) == ["blank.pdf", "blank.png", "report.html"]
    assert "Not drawn" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"a": lambda run: None}, "no table 'run'; did you mean 'runs'"),
        ({"a": lambda estimates: None}, "the study has no estimates"),
        ({"a": lambda: None}, "must return a matplotlib Figure.*not NoneType"),
        ({"../a": blank}, "a name that can be a file's"),
    ],
)
def test_mistakes_are_named(results, tmp_path, own, message):
    with pytest.raises(ValueError, match=message):
        publish(results, tmp_path, own)


def test_missing_and_newer_results_are_refused(tmp_path, store):
    with pytest.raises(ValueError, match="run the study first"):
        publish(tmp_path, tmp_path, {})
    with pytest.raises(ValueError, match="format version 2"):
        publish(store(tmp_path, format=2), tmp_path, {})


def test_a_study_in_which_every_run_failed_still_gets_its_report(tmp_path, store):
    def fail(runs):
        nothing = dict.fromkeys(["truth", "estimate", "se", "abs_error"], np.nan)
        return runs.assign(run_status="crashed", run_message="Killed", **nothing)

    (page,) = publish(store(tmp_path, edit=fail), tmp_path, {})
    assert "180 of 180 runs failed" in page.read_text()


def test_another_process_in_another_folder_writes_the_same_bytes(tmp_path, store):
    results = store(tmp_path / "results", {"g": {}}, {"a": {}, "λ fit": {}})
    here = publish(results, tmp_path / "here", {})
    code = "from simstudy import report; report.publish('results', 'there', {})"
    elsewhere = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=elsewhere, check=True)
    assert len(here) == 15
    for path in here:
        assert path.read_bytes() == (tmp_path / "there" / path.name).read_bytes(), path.name
