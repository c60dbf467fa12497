"""On a real Slurm, each fault leaves the numbers of a local run."""

import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil
import pytest

pytestmark = pytest.mark.xdist_group("slurm")  # A machine has room for one Slurm.
ROOT = Path(__file__).parents[2]
PROFILE = ["--profile", ROOT / "workflows/profiles/slurm"]
# It notes each call, with its Slurm job.
STUDY = """
import os, time

@study.setup
def once():
    with open("witness.txt", "a") as witness:
        print(os.getenv("SLURM_JOB_ID", "login"), "setup", file=witness)
    return {"shift": 0.0}

@study.method
def slow(rng, x, shift):
    number, mb = os.getenv("SLURM_JOB_ID", "login"), os.getenv("SLURM_MEM_PER_NODE", 9999)
    time.sleep(PAUSE * (number != "login"))
    FAULT
    with open("witness.txt", "a") as witness:
        print(number, x[0], file=witness)
    return {"estimate": x.mean() + shift + rng.random()}
"""
RUN = ["run", "toy", "--slurm", "--no-report", "--no-check", "--jobs", "2", "--minutes", "0.1"]
SNAKEFILE = """
import simstudy

module sims:
    snakefile: simstudy.RULES
    config: config | {"studies": ["toy.py"]}

use rule * from sims as sim_*

rule paper:
    input: "results/toy/summary.parquet", "figures/toy/report.html"
    output: "paper.txt"
    shell: "echo $SLURM_JOB_ID >> papers.txt; touch {output}"
"""


def prepare(project, pause=0.1, replicates=50, fault="pass"):
    """Write the study, and return the runs that it gives locally."""
    text = STUDY.replace("PAUSE", str(pause)).replace("FAULT", fault)
    expected = project.write(text, f"replicates={replicates}").run(out="local")
    Path("witness.txt").write_text("")
    return expected


def calls():
    return [line.split() for line in Path("witness.txt").read_text().splitlines()]


def fitted_twice():
    """How many runs were computed again. The pilot, which comes first, repeats some on purpose."""
    counts = Counter(run for job, run in calls() if job != calls()[0][0])
    return counts.total() - len(counts)


def wait_for_fits(run, count=15):
    """The first fitting job, once it has made so many calls."""
    while True:
        fits = list(Counter(line[0] for line in calls() if line).items())[1:]
        if fits and fits[0][1] >= count:
            return fits[0][0]
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)


def jobs(fields, since=0, states="all"):
    command = ["squeue", "--noheader", f"--format=%i {fields}", "--sort=i", f"--states={states}"]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return {number: rest for number, *rest in rows if int(number) >= int(since)}


def states():
    return [state for (state,) in jobs("%T", since=calls()[0][0]).values()]


def finish(project, run, expected):
    said, _ = run.communicate(timeout=500)
    assert run.returncode == 0, said
    project.same(project.table(), expected)
    return said


def scontrol(*words):
    subprocess.run(["scontrol", *words], check=True)


def test_a_small_partition_a_cancelled_job_and_an_edited_file(slurm, project):
    expected = prepare(project)
    run = project.start(*RUN, "--partition", "small", "--account", "0123")
    victim = wait_for_fits(run)
    project.edit("x.mean()", "-1")
    subprocess.run(["scancel", victim], check=True)
    finish(project, run, expected)
    assert calls()[0][1] == "setup"
    assert "login" not in {job for job, _ in calls()}
    assert fitted_twice() <= 8  # At most the last half second's.
    asked = jobs("%P %a %l %m %T %k", since=calls()[0][0])
    assert asked[calls()[0][0]] == ["small", "0123", "12:00", "1900M", "COMPLETED", "pilot"]
    assert asked[victim][4] == "CANCELLED"
    assert [asked[victim][5], "collect"] == [row[5] for row in asked.values()][-2:]


def test_pre_emption_uses_up_no_retry(slurm, project):
    expected = prepare(project)
    run = project.start(*RUN, "--retries", "0")
    wait_for_fits(run)
    urgent = ["--partition=urgent", "--cpus-per-task=3", "--mem=10", "--output=/dev/null"]
    subprocess.run(["sbatch", *urgent, "--wrap=sleep 3"], check=True)
    finish(project, run, expected)
    assert "PREEMPTED" in states()
    assert fitted_twice() <= 16


def test_a_hungry_run_gets_more_memory(slurm, project):
    death = "os.kill(os.getpid(), 9) if len(x) == 5 else bytes(1 << 60)"
    expected = prepare(project, 0, 20, fault=f"x[0] > 1 and int(mb) < 3000 and ({death})")
    finish(project, project.start(*RUN), expected)
    assert "FAILED" in states()


def drop_the_login(project, then):
    expected = prepare(project, replicates=60)
    run = project.start(*RUN)
    wait_for_fits(run, 1)
    scontrol("suspend", held := ",".join(jobs("", states="RUNNING")))
    run.send_signal(signal.SIGHUP)
    run.communicate(timeout=20)
    project.command(*RUN, "--dry-run")
    assert " suspended" in project.command("status", "toy")
    run = project.start(*then)
    assert "Waiting for the jobs" in run.stdout.readline()
    scontrol("resume", held)
    finish(project, run, expected)
    assert fitted_twice() == 0
    assert {jobs("%T")[number][0] for number in held.split(",")} == {"COMPLETED"}


def test_jobs_outlive_a_dropped_login(slurm, project):
    drop_the_login(project, then=RUN)


def test_an_interruption_cancels_the_jobs_and_keeps_their_runs(slurm, project):
    expected = prepare(project, replicates=100)
    run = project.start(*RUN, "--jobs", "9")
    wait_for_fits(run)
    for number in (signal.SIGTERM, signal.SIGINT):
        run.send_signal(number)
        time.sleep(0.3)
    said, _ = run.communicate(timeout=20)
    assert run.returncode == 130, said
    assert not jobs("", states="PENDING,RUNNING,COMPLETING")
    assert 200 - project.to_do()["slow"] >= len({run for _, run in calls()}) - 24 > 0
    project.same(project.run(), expected)


def test_the_controller_as_a_job(slurm, project):
    expected = prepare(project, pause=0)
    command = ["sbatch", "--mem-per-cpu=1000", "--output=said.txt", "--parsable"]
    number = subprocess.check_output([*command, f"--wrap=simstudy {' '.join(RUN)}"], text=True)
    deadline = time.monotonic() + 200
    while jobs("", since=number, states="PENDING,RUNNING,COMPLETING"):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    assert "No run failed" in Path("said.txt").read_text()
    project.same(project.table(), expected)
    assert number.strip() not in {job for job, _ in calls()}


def test_a_refusal_is_shown_at_once(slurm, project):
    prepare(project, replicates=2)
    assert "invalid partition" in project.command(*RUN, "--partition", "none", status=1)


def test_the_profile_with_a_users_rule_which_reruns_only_if_the_tables_change(slurm, project):
    Path("Snakefile").write_text(SNAKEFILE)
    expected = prepare(project, pause=0, replicates=5)
    command = ["snakemake", *PROFILE, "--config", "account=0123"]
    subprocess.run(command, check=True)
    project.same(project.table(), expected)
    (paper,) = Path("papers.txt").read_text().split()
    subprocess.run(command, check=True)
    assert list(jobs("%k %a", since=int(paper) + 1).values()) == [["sim_pilot", "0123"]]


# The rest need SIMSTUDY_SLURM=all.


def test_a_local_run_takes_over_after_a_dropped_login(accounts, project):
    drop_the_login(project, then=["run", "toy", "--no-report", "--no-check"])


def test_the_check_on_a_node_finds_a_change_that_no_key_can_see(accounts, project):
    Path("Snakefile").write_text(SNAKEFILE)
    Path("shift.txt").write_text("0")
    prepare(project, 0, 5, fault="""x = x + float(os.popen("cat sh*ft.tx?").read())""")
    subprocess.run(["snakemake", *PROFILE], check=True)
    Path("shift.txt").write_text("1")
    subprocess.run(["snakemake", *PROFILE], check=True)
    project.same(project.table(), project.run(out="fresh"))
    assert len(Path("papers.txt").read_text().split()) == 2


def test_jobs_that_reach_their_limit_go_on_without_a_retry(accounts, project):
    scontrol("update", "PartitionName=usual", "MaxTime=1")
    # Only the pilot has 2000 MB, so it finds the runs much quicker than they are.
    expected = prepare(project, 0, 200, fault="time.sleep(0.3 * (int(mb) < 2000))")
    finish(project, project.start(*RUN, "--retries", "0"), expected)
    assert "TIMEOUT" in states()
    assert fitted_twice() <= 4


def test_a_limit_that_falls_while_a_job_waits(accounts, project):
    expected = prepare(project, pause=0)
    scontrol("update", "PartitionName=usual", "State=DOWN")
    run = project.start(*RUN, "--retries", "0")
    while "pending (PartitionDown)" not in (line := run.stdout.readline()):
        assert line
    scontrol("update", "PartitionName=usual", "State=UP", "MaxTime=12")
    finish(project, run, expected)


def test_limits_on_submitting_and_on_time_in_a_qos(accounts, project):
    expected = prepare(project)
    accounts("MaxSubmitJobsPerUser=1", "MaxWall=10")
    finish(
        project, project.start(*RUN, "--jobs", "9", "--minutes", "0.05", "--retries=0"), expected
    )
    assert fitted_twice() == 0


def test_jobs_that_squeue_has_forgotten(accounts, slurm, project):
    expected = prepare(project)
    slurm.write_text(slurm.read_text() + "MinJobAge=2\n")
    scontrol("reconfigure")
    run = project.start(*RUN)
    victim = wait_for_fits(run)
    children = psutil.Process(run.pid).children()
    (controller,) = (child for child in children if "snakemake" in child.cmdline())
    controller.suspend()
    subprocess.run(["scancel", victim], check=True)
    while victim in jobs(""):
        time.sleep(1)
    controller.resume()
    finish(project, run, expected)
    assert f"job {victim} (fit-" in (log := (project.results / "snakemake.log").read_text())
    assert "ended as CANCELLED" in log


def test_a_job_that_slurm_kills_for_its_memory(accounts, project):
    hunger = "int(mb) < 1000 and (np.ones(150_000_000), time.sleep(40))"
    expected = prepare(project, 0, 50, fault=hunger)
    finish(project, project.start(*RUN), expected)
    assert set(states()) != {"COMPLETED"}


def test_the_profile_submits_the_esl_study(accounts, project):
    common = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--config"]
    subprocess.run([*common, "out=far", *PROFILE], check=True)
    subprocess.run([*common, "out=near", "-j2"], check=True)
    project.same(*(pd.read_parquet(f"{out}/results/esl/runs.parquet") for out in ("far", "near")))
