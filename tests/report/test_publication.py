import json
import os
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from simstudy.report import (
    draw_figure,
    figure_names,
    lollipop,
    new_figure,
    publish,
    table,
    write_page,
)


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
    with pytest.raises(ValueError, match="format version 99"):
        publish(store(tmp_path, format=99), tmp_path, {})


def test_a_study_in_which_every_run_failed_still_gets_its_report(tmp_path, store):
    def fail(runs):
        nothing = dict.fromkeys(["truth", "estimate", "se", "abs_error"], np.nan)
        return runs.assign(run_status="crashed", run_message="Killed", **nothing)

    (page,) = publish(store(tmp_path, edit=fail), tmp_path, {})
    assert "180 of 180 runs failed" in page.read_text()


@pytest.mark.slow
def test_another_process_in_another_folder_writes_the_same_bytes(tmp_path, store):
    results = store(tmp_path / "results", {"g": {}}, {"a": {}, "λ fit": {}})
    here = publish(results, tmp_path / "here", {})
    code = "from simstudy import report; report.publish('results', 'there', {})"
    elsewhere = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=elsewhere, check=True)
    assert len(here) == 21
    for path in here:
        assert path.read_bytes() == (tmp_path / "there" / path.name).read_bytes(), path.name


def test_naming_and_the_page_need_no_matplotlib_and_drawing_no_seaborn(results, tmp_path):
    code = f"""if True:
        import sys
        from simstudy import report
        folders = {str(results)!r}, {str(tmp_path)!r}
        report.figure_names(folders[0], {{}}), report.write_page(*folders, {{}})
        assert "matplotlib" not in sys.modules
        report.preload(), report.draw_figure(*folders, "boxplot_estimate", {{}})
        assert not {{"seaborn", "scipy.stats", "matplotlib.pyplot", "docx"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_own_figures_stand_before_the_defaults_when_the_study_asks(tmp_path, store):
    defaults = figure_names(store(tmp_path), {})
    assert figure_names(store(tmp_path, default_figures=True), {"a": blank}) == ["a", *defaults]


def test_results_that_were_rewritten_are_read_again(tmp_path, store):
    assert "lollipop_bias" in figure_names(store(tmp_path), {})
    store(tmp_path, edit=lambda runs: runs.drop(columns="truth"))
    assert "lollipop_bias" not in figure_names(tmp_path, {})


def test_scalar_outputs_arrive_as_estimates(results, tmp_path):
    seen = []
    publish(results, tmp_path, {"look": lambda estimates: seen.append(estimates) or blank()})
    assert len(seen[0]) == 180 and seen[0]["estimand"].isna().all()
    assert {"method", "replicate", "estimate", "se", "truth"} <= set(seen[0])


def test_own_figures_have_the_studys_labels(tmp_path, store, texts):
    seen = []

    def look(summary):
        seen.append(lollipop(summary, "empirical_se", col="n"))
        return seen[0]

    results = store(tmp_path, labels={"n": "$n_1$", "mean": r"Mean $\bar x$"})
    draw_figure(results, tmp_path, "look", {"look": look})
    assert {"$n_1$ = 20", r"Mean $\bar x$", "Empirical SE"} <= set(texts(seen[0]))


@pytest.mark.parametrize(
    "function",
    [
        lambda summary: table(summary, "bias", columns="method"),
        lambda summary: summary.query("measure == 'bias'"),
        lambda summary: summary.query("measure == 'bias'").groupby("method")["value"].mean(),
    ],
)
def test_a_frame_becomes_a_table_on_disk_and_in_the_page(results, tmp_path, function):
    written = publish(results, tmp_path, {"mine": function})
    assert sorted(written) == sorted(tmp_path.iterdir())
    suffixes = {path.suffix for path in tmp_path.glob("mine.*")}
    assert suffixes == {".png", ".pdf", ".tex", ".docx", ".md", ".csv"}
    page = (tmp_path / "report.html").read_text()
    assert 'id="figure-mine-table"' in page and "<img" not in page


def test_a_table_that_becomes_a_picture_leaves_no_old_files_and_takes_no_others(results, tmp_path):
    (tmp_path / "b.tex").write_text("The user's own.")
    publish(results, tmp_path, {"a": lambda: pd.DataFrame({"x": [1]}), "b": blank})
    publish(results, tmp_path, {"a": blank, "b": blank})
    assert names(tmp_path) == ["a.pdf", "a.png", "b.pdf", "b.png", "b.tex", "report.html"]


def test_results_of_format_1_draw_whole_and_no_reference_is_guessed(tmp_path):
    results = Path(__file__).parents[1] / "data/format1/results/released"
    page = publish(results, tmp_path, {})[-1].read_text()
    assert page.count("<img") == len(figure_names(results, {})) == 8
    assert "ValueError: no fit" in page and "do not record which" in page


def test_a_table_made_elsewhere_says_so_and_leaves_out_what_it_lacks(tmp_path, store):
    store(tmp_path)
    kept = ["n", "method", "trim", "estimate", "se", "truth"]
    pd.read_parquet(tmp_path / "runs.parquet")[kept].to_parquet(tmp_path / "runs.parquet")
    summary = pd.read_parquet(tmp_path / "summary.parquet")
    summary.drop(columns="generator").to_parquet(tmp_path / "summary.parquet")
    study = {"name": "trial", "level": 0.95, "origin": "trial.dta"}
    study["generators"] = [{"name": "", "factors": {"n": [20, 100]}}]
    study["methods"] = [{"name": "", "factors": {"trim": [0.1, 0.2]}}]
    (tmp_path / "study.json").write_text(json.dumps(study))
    draw_figure(tmp_path, tmp_path, "zip_plot", {})
    page = write_page(tmp_path, tmp_path, {}).read_text().partition("<body>")[2]
    assert "Results read from trial.dta" in page
    assert not [
        word for word in ("None", "seed", "reproduces", "No run failed") if f">{word}" in page
    ]
