import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.xdist_group("slurm")  # A machine has room for one Slurm.
ROOT = Path(__file__).parents[2]
STUDY = """
import os, time

@study.method(k=[1, 2])
def slow(rng, x, k):
    with open("witness.txt", "a") as witness:
        print(os.environ.get("SLURM_JOB_ID", "login"), file=witness)
    time.sleep(0.03)
    return {"estimate": k * x.mean() + rng.random()}
"""


def jobs(fields, *filters):
    command = ["squeue", "--noheader", f"--format={fields}", *filters]
    return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]


def test_a_cancelled_job_and_an_edited_file_change_no_number(slurm, project):
    expected = project.write(STUDY, "replicates=100").run(out="local")
    (witness := Path("witness.txt")).write_text("")
    settings = ["--partition", "other", "--minutes", "0.1", "--jobs", "2"]
    run = project.start("run", "toy", "--slurm", "--no-report", *settings)
    while len(seen := list(dict.fromkeys(witness.read_text().split()))) < 2:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)
    project.edit("k * x.mean()", "-1")
    subprocess.run(["scancel", seen[1]], check=True)  # The first is the pilot.
    said, _ = run.communicate(timeout=400)
    assert run.returncode == 0, said
    project.same(project.table(), expected)
    assert "login" not in witness.read_text()
    asked = {job: rest for job, *rest in jobs("%i %P %T %m", "--states=all")}
    assert {partition for partition, *_ in asked.values()} == {"other"}
    _, state, memory = asked[seen[1]]
    assert state == "CANCELLED"
    assert f"{2 * int(memory[:-1])}M" in {size for *_, size in asked.values()}


def test_the_profile_submits_the_esl_study(slurm, project):
    before = len(jobs("%i", "--states=all"))
    common = ["snakemake", "--snakefile", ROOT / "Snakefile", "--config"]
    subprocess.run([*common, "out=far", "--profile", ROOT / "workflows/profiles/slurm"], check=True)
    assert len(jobs("%i", "--states=all")) >= before + 3
    subprocess.run([*common, "out=near", "-j2"], check=True)
    project.same(*(pd.read_parquet(f"{out}/results/esl/runs.parquet") for out in ("far", "near")))


def test_a_python_that_no_node_could_start_is_refused_before_any_job(slurm, project, monkeypatch):
    (spaced := project.folder / "env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(spaced / "bin" / "python"))
    said = project.write(STUDY).command("run", "toy", "--slurm", status=1)
    assert said.startswith(f"simstudy: Snakemake cannot submit jobs from {sys.executable}")
    profile = ["--snakefile", ROOT / "Snakefile", "--profile", ROOT / "workflows/profiles/slurm"]
    direct = subprocess.run([sys.executable, "-m", "snakemake", *profile], capture_output=True)
    assert direct.returncode == 1
    assert b"cannot submit jobs from" in direct.stderr
    assert b"submitted" not in direct.stderr
