"""Two choices that ESL's section 11.6 leaves unsaid: when to stop, and the response's scale."""

import esl
import numpy as np

from simstudy import Options, Study, nets, report

study = Study(
    "esl_sensitivity",
    seed=1,
    replicates=200,
    aim="How much does test error depend on the iteration cap, and on standardising the response?",
)

study.generator(esl.sigmoids)
study.generator(esl.radial)
study.metric(esl.relative_error)

STANDARDIZE = {"standardised": True, "raw": "inputs"}
# Our usual rule ends a fit whose objective has settled, which is nearly always before a cap of
# 1,000. Asking for a vanishing gradient instead leaves the stopping to the cap.
TOL = {"settled": None, "gradient": 1e-6}
USUAL = {"response": "standardised", "max_iter": 1000}  # As the study `esl` has them.


@study.method(
    hidden=[2, 10],
    decay=[0, 0.0005, 0.1],
    response=list(STANDARDIZE),
    max_iter=[100, 1000, 10_000],
    stop=list(TOL),
    options=Options(
        batch=True,
        share=["response", "max_iter", "stop"],
        where=lambda response, stop: response == "standardised" or stop == "settled",
    ),
)
def network(rng, X, y, hidden, decay, response, max_iter, stop):
    """The book's network from one start, the same for every way to stop and to scale."""
    settings, fits = list(zip(response, max_iter, stop, strict=True)), {}
    for scale, cap, rule in set(settings):  # The fits of one call share their settings.
        runs = [run for run, setting in enumerate(settings) if setting == (scale, cap, rule)]
        arguments = ([each[run] for run in runs] for each in (X, y, hidden, decay, rng))
        shared = {"standardize": STANDARDIZE[scale], "max_iter": cap, "tol": TOL[rule]}
        fits.update(zip(runs, nets.fit_many(*arguments, **shared), strict=True))
    return [{"fit": fits[run], "iterations": fits[run].iterations} for run in sorted(fits)]


@study.metric
def capped(fit):
    """Whether the cap stopped the fit."""
    return fit.ending == "max_iter"


def geometric_means(runs, across):
    """By `across`: the error's geometric mean, and its paired ratio to the usual level's.

    Errors here span many powers of ten, and a few runs would decide a plain mean.
    """
    from simstudy.analysis import paired_differences, summarize

    runs = runs.assign(log_error=np.log(runs["relative_error"]))
    cell = ["generator", "hidden", "decay"]
    means = summarize(runs, [*cell, across], metrics="log_error").query("measure == 'log_error'")
    ratios = paired_differences(runs, "log_error", across, by=cell, reference=USUAL[across])
    return [wide(antilog(part), cell, across) for part in (means, ratios)]


def antilog(summary):
    """The MCSE is by the delta method."""
    value = np.exp(summary["value"])
    return summary.assign(value=value, mcse=value * summary["mcse"])


def wide(summary, cell, across):
    summary = summary.assign(entry=report.with_mcse(summary))
    return summary.pivot(index=cell, columns=across, values="entry")


def by_cell(columns):
    import pandas as pd

    frame = pd.DataFrame(columns).rename_axis(["Model", "Units", "Decay"])
    frame.attrs["notes"] = ["In brackets: the Monte Carlo standard error."]
    return frame


@study.figure
def iteration_cap(runs):
    """Ten hidden units, stopped by the cap or a vanishing gradient: error over training sets."""
    runs = runs.query("hidden == 10 and stop == 'gradient'")
    titles = {"sigmoids": "Sum of sigmoids", "radial": "Radial"}
    layout = {"hue": "decay", "col": "generator", "titles": titles, "sharey": False, "log": True}
    return esl.boxes(runs, "max_iter", "Iteration cap", **layout)


@study.figure
def iteration_cap_table(runs):
    """Stopped by the cap or a vanishing gradient: the geometric mean of the relative error."""
    means, ratios = geometric_means(runs.query("stop == 'gradient'"), "max_iter")
    columns = {f"Cap {cap:,}": means[cap] for cap in means}
    return by_cell(columns | {f"Ratio of {cap:,} to 1,000": ratios[cap] for cap in ratios})


@study.figure
def response_scale_table(runs):
    """Stopped as in `esl`: the geometric mean of the relative test error, by response."""
    runs = runs.query("max_iter == 1000 and stop == 'settled'")
    means, ratios = geometric_means(runs, "response")
    columns = {"Standardised": means["standardised"], "Raw": means["raw"], "Ratio": ratios["raw"]}
    return by_cell(columns)
