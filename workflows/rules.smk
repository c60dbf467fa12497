# The rules of every study: pilot, fit, collect, plot and report, with generate beside them.
# Use them as a module, with config={"studies": [...]}; see docs/snakemake.md.
#
# The store decides what is due. Fitting jobs write chunks, which are no outputs, so Snakemake
# cannot delete them. The other outputs are marked update(), so a failed job leaves the old ones.

from simstudy.workflow import resources
from simstudy.workflow.wiring import Wiring

wiring = Wiring(workflow, config)
RESULTS, FIGURES = wiring.results, wiring.figures
TICKET = f"{RESULTS}/.work/{{ticket}}"
NODE = resources.of_jobs(wiring.settings, wiring.ticket_folder)


wildcard_constraints:
    study="[^/]+",
    ticket="[0-9a-z]+",
    job="[0-9]+",


rule all:
    """Every output of the studies in the config."""
    input:
        lambda wildcards: wiring.goals(),


checkpoint pilot:
    """Try a few runs, for mistakes and for their cost, and pack the others into jobs."""
    input:
        f"{TICKET}/ticket.pickle",
    output:
        f"{TICKET}/jobs.json",
    resources:
        **NODE,
    shell:
        wiring.job("pilot --ticket {wildcards.ticket} --attempt {resources.attempt}")


rule fit:
    """Compute one share of the runs, and store them in chunks/."""
    input:
        f"{TICKET}/jobs.json",
    output:
        touch(f"{TICKET}/fit-{{job}}.done"),
    threads: wiring.threads
    resources:
        **NODE,
    shell:
        wiring.job(
            "fit --ticket {wildcards.ticket} --attempt {resources.attempt}", "{wildcards.job}"
        )


rule collect:
    """Collect the chunks into the tables."""
    input:
        wiring.first_fit,
        lambda wildcards: wiring.other_fits(wildcards, checkpoints.pilot),
    output:
        update(f"{RESULTS}/runs.parquet"),
        update(f"{RESULTS}/summary.parquet"),
    resources:
        **NODE,
    shell:
        wiring.job("collect")


rule table:
    """A file that `collect` writes beside those two, if the study calls for it."""
    input:
        f"{RESULTS}/runs.parquet",
    output:
        update(f"{RESULTS}/{{table,estimates.parquet|summary_unexcluded.parquet|study.json}}"),
    localrule: True
    shell:
        wiring.job("table", "{wildcards.table}")


rule generate:
    """Store the data sets of one generator setting, for a study that asks."""
    input:
        wiring.data_inputs,
    output:
        update(f"{RESULTS}/data/{{data,[^/]+}}.parquet"),
    resources:
        **NODE,
    shell:
        wiring.job("generate", "{wildcards.data:q}")


rule generate_all:
    """Store the data sets of all the settings in one job, where they are many."""
    input:
        wiring.data_inputs,
    output:
        touch(f"{RESULTS}/.work/data.done"),
    resources:
        **NODE,
    shell:
        wiring.job("generate")


rule plot:
    """Draw one figure."""
    input:
        wiring.figure_inputs,
    output:
        update(report(f"{FIGURES}/{{figure,[^/]+}}.png", category="{study}")),
        update(f"{FIGURES}/{{figure,[^/]+}}.pdf"),
    resources:
        **NODE,
    shell:
        wiring.job("plot", "{wildcards.figure:q}")


rule plot_defaults:
    """Draw the default figures. Which they are depends on the summary."""
    input:
        lambda wildcards: wiring.figure_inputs(wildcards, "default figures"),
    output:
        touch(f"{RESULTS}/.work/figures.done"),
    threads: wiring.drawing_threads
    resources:
        **NODE,
    shell:
        wiring.job("plot --jobs {threads}")


rule report:
    """Write report.html."""
    input:
        wiring.page_inputs,
    output:
        update(report(f"{FIGURES}/report.html", category="{study}")),
    resources:
        **NODE,
    shell:
        wiring.job("report")


wiring.yield_default_target()
