"""The rules, as a Snakemake user meets them: through a module in a Snakefile of their own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STUDY = """
@study.method
def mean(x):
    return {"estimate": x.mean()}

@study.figure
def first(runs):
    return runs.plot("replicate", "estimate")

@study.figure
def second(summary):
    return summary.plot("n", "value")
"""
SNAKEFILE = """
import simstudy

module sims:
    snakefile: simstudy.RULES
    config: config | {"studies": ["toy.py"]}

use rule * from sims as sim_*

rule paper:
    input: "results/toy/summary.parquet"
    output: "paper.txt"
    shell: "echo written >> log.txt; touch {output}"
"""


def snakemake(*words, status=0):
    command = [sys.executable, "-m", "snakemake", *words, "-j2", "--scheduler", "greedy"]
    done = subprocess.run([*command, "--config", "journal=JASA"], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def papers():
    return Path("log.txt").read_text().count("written")


@pytest.fixture
def study(project):
    Path("Snakefile").write_text(SNAKEFILE)
    return project.write(STUDY, "replicates=6, store_data=True")


@pytest.mark.slow
def test_a_users_rule_reruns_when_and_only_when_the_tables_change(study):
    snakemake()
    assert papers() == 1
    assert not (study.results / ".holder").exists()  # Or another machine would see a run going.
    study.edit("x.mean()}", "x.mean()}  # a comment").edit('"value"', '"mcse"')
    assert "Nothing to be done" in snakemake()
    study.edit("x.mean()", "x.max()")
    snakemake()
    assert papers() == 2
    study.same(study.table(), study.run(out="fresh"))


@pytest.mark.slow
def test_the_store_decides_through_undoing_failing_and_forgetting(study):
    before = study.run()
    snakemake()
    study.edit("x.mean()", "x.maen()")
    assert "sim_fit" in snakemake("-n")
    assert "AttributeError" in snakemake(status=1)
    study.same(study.table(), before)
    study.edit("x.maen()", "x.mean()")
    assert "Nothing to be done" in snakemake()
    shutil.rmtree(".snakemake")
    assert "Nothing to be done" in snakemake()
    assert papers() == 1


@pytest.mark.slow
def test_outputs_are_asked_for_by_path(study):
    snakemake("figures/toy/first.png")
    assert {path.name for path in Path("figures/toy").glob("[!.]*")} == {"first.png", "first.pdf"}
    assert not (study.results / "data").exists()
    snakemake("sim_all")
    assert len(list(study.results.glob("data/*.parquet"))) == 2
    study.edit('"value"', '"mcse"')
    said = snakemake("figures/toy/report.html", "-n")
    assert ("figure=second" in said, "figure=first" in said) == (True, False)
    assert "no such output" in snakemake("figures/toy/third.png", status=1)


@pytest.mark.slow
@pytest.mark.parametrize("finished", [False, True])
def test_the_graph_shows_every_stage_and_computes_nothing(study, finished):
    if finished:
        study.run()
    stored = study.chunks()
    graph = snakemake("sim_all", "--dag")
    assert all(f'"sim_{rule}' in graph for rule in ("generate", "fit", "collect", "plot"))
    assert study.chunks() == stored


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--forceall"], ["-R", "sim_fit"]])
def test_forcing_recomputes_to_the_same_bits_and_deletes_no_chunk(study, flags):
    before, stored = study.run(), study.chunks()
    snakemake("paper", *flags)
    study.same(study.table(), before)
    assert not study.table()["run_seconds"].isin(before["run_seconds"]).all()
    assert stored < study.chunks()


@pytest.mark.slow
def test_no_other_flag_crashes_or_deletes_a_chunk(study):
    snakemake("sim_all")
    stored = study.chunks()
    for flag in (
        "--summary",
        "--rulegraph",
        "--touch",
        "--report=made.html",
        "--delete-all-output",
    ):
        assert "Traceback" not in snakemake("sim_all", flag)
    assert study.chunks() == stored
    snakemake("sim_all")
    assert study.chunks() == stored
