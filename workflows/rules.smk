# The rules of every study: pilot -> chunks -> tables -> report, and the data sets beside them.
# A job stores its results itself, under results/ or figures/, and then leaves a mark.

import sys

from simstudy.jobs import wiring

ORDER = ".snakemake/simstudy/{order}"
PYTHON, IMPORTS = sys.executable, wiring.python_path()
JOB = "PYTHONHASHSEED=0 PYTHONPATH={IMPORTS:q} {PYTHON:q} -P -m simstudy.jobs {rule} {wildcards.order}"
RESOURCES = dict(
    runtime=wiring.runtime,
    mem_mb=wiring.memory,
    retries_left=lambda wildcards, attempt: workflow.execution_settings.retries + 1 - attempt,
    **wiring.slurm_resources(config),
)


onstart:
    wiring.start(workflow)


wildcard_constraints:
    order=r"\w+",
    job=r"\d+",


localrules:
    tables,
    report,


rule order:
    """What `simstudy run` has found to be due."""
    input:
        lambda wildcards: wiring.goals(config),


checkpoint pilot:
    """Try a few runs, for mistakes and for their cost, and pack the others into jobs."""
    output:
        f"{ORDER}/jobs.json",
    params:
        cores=lambda wildcards: wiring.cores(workflow),
        cluster=lambda wildcards: int(workflow.non_local_exec or workflow.remote_exec),
    resources:
        **RESOURCES,
    shell:
        JOB + " --cores {params.cores} --cluster {params.cluster} --retries {resources.retries_left}"


rule data:
    """Store the data sets, for a study that asks: data/*.parquet."""
    input:
        lambda wildcards: wiring.after_pilot(wildcards.order, checkpoints.pilot),
    output:
        touch(f"{ORDER}/data.done"),
    priority: 1
    resources:
        **RESOURCES,
    shell:
        JOB


rule chunk:
    """Compute one share of the runs: chunks/*.parquet."""
    output:
        touch(f"{ORDER}/chunk-{{job}}.done"),
    threads: lambda wildcards: wiring.threads(workflow)
    resources:
        **RESOURCES,
    shell:
        JOB + " --job {wildcards.job} --retries {resources.retries_left}"


rule tables:
    """Collect the chunks: runs.parquet, estimates.parquet and summary.parquet."""
    input:
        lambda wildcards: wiring.chunk_marks(wildcards.order, checkpoints.pilot),
    output:
        touch(f"{ORDER}/tables.done"),
    shell:
        JOB


rule report:
    """Draw the figures and write report.html."""
    input:
        lambda wildcards: wiring.tables_mark(wildcards.order),
    output:
        touch(f"{ORDER}/report.done"),
    shell:
        JOB
