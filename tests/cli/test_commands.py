"""The commands, as a user types them."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

MEAN = """
@study.method
def mean(x):
    return {"estimate": x.mean(), "se": x.std(ddof=1) / np.sqrt(len(x))}
"""
FLAKY = """
@study.method
def flaky(x, replicate):
    divisor = replicate - 4
    return {"estimate": 1 / divisor}
"""
FIGURE = """
@study.figure
def spread(runs):
    from simstudy import report
    return report.boxplot(runs, "n", "estimate", xlabel="Size")
"""


def test_help_imports_nothing_heavy():
    code = "import sys, simstudy.cli; print({'numpy', 'pandas', 'snakemake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_a_new_study_runs_and_is_never_overwritten(project):
    project.command("new", "toy")
    assert "exists already" in project.command("new", "toy", status=1)
    assert "coverage" in project.command("run", "toy.py", "--replicates", 20)
    assert (project.folder / "figures/toy/report.html").exists()
    project.same(project.table(), project.run(replicates=20, out="notebook"))


@pytest.mark.slow
def test_a_rerun_does_only_what_an_edit_calls_for(project):
    project.write(MEAN + FIGURE)
    assert "12 to compute" in project.command("plan", "toy")
    assert not project.chunks()
    out = "it's {a} $dir"
    project.command("run", "toy", "-j2", "--out", out)
    picture, table = (
        project.folder / out / p for p in ("figures/toy/spread.png", "results/toy/runs.parquet")
    )
    drawn, written = picture.read_bytes(), table.stat().st_mtime_ns
    assert "nothing to do" in project.command("run", "toy", "--out", out)
    picture.unlink()
    project.command("run", "toy", "--out", out)
    assert picture.read_bytes() == drawn
    project.edit("Size", "Sample size").command("run", "toy", "--out", out)
    assert picture.read_bytes() != drawn
    assert table.stat().st_mtime_ns == written
    said = project.edit("x.mean()", "x.max()").command("plan", "toy", "--out", out)
    assert re.search("12 of mean on normal: method 'mean' was edited.*\nRoughly", said)


@pytest.mark.slow
def test_snakemakes_flags_pass_through(project):
    assert "pilot" in project.write(MEAN).command("run", "toy", "--dry-run")
    assert "digraph" in project.command("run", "toy", "--dag")
    assert "--no-such-flag" in project.command("run", "toy", "--no-such-flag", status=1)
    assert not project.chunks()
    assert "Results:" in project.command("run", "toy", "--quiet", "--out", "it's {a} $dir")
    assert project.command("run", "toy", "--dag", "--out", "it's {a} $dir").startswith("digraph")


def test_mistakes_and_typos_stop_a_run_with_their_own_message(project):
    said = project.write(MEAN).edit("mean(x):", "mean(xs):").command("run", "toy", status=1)
    assert re.search("line 10: method 'mean' takes 'xs'.*Did you mean 'x'", said)
    said = project.write(MEAN).edit("x.std", "x.sd").command("run", "toy", status=1)
    assert "AttributeError" in said
    assert "Did you mean 'esl'" in project.command("run", "els", status=1)
    assert "12 of 12 runs failed" in project.command("run", "toy", "--keep-going")


def test_the_first_failure_can_be_replayed_and_debugged(project):
    said = project.write(MEAN + FLAKY).command("run", "toy", "--no-report")
    assert "2 of 24 runs failed (2 error)" in said
    replay = shlex.split(said.partition("To rerun it alone: simstudy")[2].splitlines()[0])
    assert "ZeroDivisionError" in project.command(*replay, status=1)
    assert "(Pdb) 40\n" in project.command(*replay, "--pdb", status=1, typed="p divisor + 40\nc\n")
    assert f"estimate = {project.table()['estimate'][7]}\n" in project.command(
        "replay", "toy", "--row", 7
    )
    assert "no row 24" in project.command("replay", "toy", "--row", 24, status=1)


@pytest.mark.slow
def test_verify_tells_a_mismatch_from_another_processor(project, monkeypatch):
    unseen = "float(dict(os.environ)['f'.upper()])"
    body = f"import os\n@study.method\ndef m(x):\n    return {{'a': x[0] * {unseen}}}"
    monkeypatch.setenv("F", "1")
    project.write(body).run()
    shutil.rmtree(project.results / "chunks")
    stored = shutil.copytree(project.results, Path("cluster/results/toy")) / "study.json"
    Path(stored.parent, ".owner").unlink()
    machines = {"machines": [{"processor": "Z80", "blas": "-"}]}
    stored.write_text(json.dumps(json.loads(stored.read_text()) | machines))
    assert "12 of 12 runs are bit-identical" in project.command("verify", "toy")
    monkeypatch.setenv("F", "1.0000000001")
    assert "Mismatch: 12 differ" in project.command("verify", "toy", status=1)
    assert "there: Z80" in project.command("verify", "toy", "--out", "cluster")
    pq.write_table(pq.read_table(path := project.results / "runs.parquet").slice(1), path)
    assert "has been changed" in project.command("verify", "toy", status=1)


@pytest.mark.slow
def test_until_adds_replicates_to_the_target_or_the_cap(project):
    project.write(MEAN, "replicates=50")
    assert "target is met" in project.command("run", "toy", "--until", "bias=0.03", "--no-report")
    assert 0.02 < project.table("summary").query("measure == 'bias'")["mcse"].max() <= 0.03
    grown = len(project.table())
    assert "Did you mean 'bias'" in project.command("run", "toy", "--until", "bais=1", status=1)
    assert "Keeping the" in project.command("run", "toy", "--no-report")
    assert len(project.table()) == grown
    capped = ["--until", "coverage=0.001", "--max-replicates", 60, "--no-report"]
    assert "NOT met" in project.command("run", "toy", *capped)
    assert len(project.table()) == 120


@pytest.mark.slow
def test_report_needs_only_the_tables_and_says_when_they_are_outdated(project):
    project.write(MEAN + FIGURE).run()
    shutil.rmtree(project.results / "chunks")
    description = json.loads((project.results / "study.json").read_text())
    description["packages"]["numpy"] = "0.1"
    (project.results / "study.json").write_text(json.dumps(description))
    page = project.folder / "figures/toy/report.html"
    assert "no longer" not in project.edit("replicates=6", "replicates=6, aim='New aim'").command(
        "report", "toy"
    )
    assert "New aim" in page.read_text()
    assert "no longer match" in project.edit("x.mean()", "x.max()").command("report", "toy")
    assert "no longer match" in page.read_text()
    assert not project.chunks()


@pytest.mark.parametrize(("between", "difference"), [("n", "5"), ("k", "2"), ("method", "2")])
def test_compare_pairs_methods_or_levels(project, between, difference):
    project.write("@study.method(k=[1, 3])\ndef m(n, k):\n    return {'a': n + k}").run()
    assert f" {difference} (0) " in project.command("compare", "toy", "a", "--between", between)


@pytest.mark.parametrize("measure", ["bias", "estimate"])
def test_compare_marks_a_difference_that_lost_runs_or_rests_on_an_absurd_one(project, measure):
    body = """
    @study.method(k=[1, 2])
    def m(x, n, k, replicate):
        assert (n, k, replicate) != (5, 2, 0)
        return {"estimate": 1e9 if (n, k, replicate) == (10, 1, 7) else x[k]}
    """
    project.write(body, "replicates=50").run()
    *table, _, lost, absurd = project.command("compare", "toy", measure).splitlines()
    assert [line.split()[-1] for line in table] == ["caution", "!1", "!2"]
    assert lost == "!1 Lost 1 of 50 runs."
    assert absurd.startswith("!2 ")
    assert "1e+09 in replicate 7" in absurd


def test_clean_deletes_only_superseded_chunks(project):
    project.write(MEAN).run()
    old = project.chunks()
    project.edit("x.mean()", "x.max()").run()
    new = project.chunks() - old
    project.command("clean", "toy")
    assert project.chunks() == new


def test_sets_of_strings_have_one_order_in_every_process(project):
    body = "@study.method\ndef m(rng):\n    return {name: rng.random() for name in set('abcdefg')}"
    project.write(body).command("run", "toy", "--no-report")
    assert "12 of 12 runs are bit-identical" in project.command("verify", "toy")
