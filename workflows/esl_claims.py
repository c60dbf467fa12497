"""ESL's section 11.6 draws its conclusions from one training set. Do they hold on 200?"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import esl
import numpy as np

from simstudy import Options, Study, report

study = Study(
    "esl_claims",
    seed=1,
    replicates=200,  # Replicate 0 is the training set of the study `esl`.
    aim="On what share of training sets does each of the book's claims hold, and by how much?",
    reference="constant",
)

study.generator(esl.sigmoids)
study.generator(esl.radial)
study.metric(esl.relative_error)

LIGHT = 0.0005  # The decay of the book's figure 11.6.
SHOWN = [LIGHT, 0.02, 0.1]

# Bias and variance are averaged over these inputs: an even spiral through the bivariate normal.
SHARES = (np.arange(144) + 0.5) / 144
ANGLES = np.pi * (3 - np.sqrt(5)) * np.arange(144)
PROBES = (np.sqrt(-2 * np.log(SHARES)) * [np.cos(ANGLES), np.sin(ANGLES)]).T


def claimed(generator, decay):
    return generator == "sigmoids" or decay == LIGHT


@study.method(
    hidden=esl.HIDDEN,
    decay=esl.DECAY,
    options=Options(starts=10, batch=True, where=claimed, keep=["surface"]),
)
def network(rng, X, y, hidden, decay, start):
    """The book's network. For the sigmoids, the first start keeps its fitted surface."""
    runs = esl.network(rng, X, y, hidden, decay)
    for run, inputs, number in zip(runs, X, start, strict=True):
        wanted = number == 0 and inputs.shape[1] == 2
        run["surface"] = run["fit"].predict(PROBES) if wanted else None
    return runs


@study.method
def constant(y):
    """The mean of the training responses."""
    return {"fit": SimpleNamespace(predict=lambda X: y.mean())}


class Errors:
    """Relative test errors, with a row a training set and a column a number of hidden units."""

    def __init__(self, runs):
        keys = ["generator", "decay", "replicate", "hidden"]
        starts = runs.query("method == 'network'").groupby(keys)["relative_error"]
        median = starts.median().unstack()
        self.radial = median.loc["radial", LIGHT]
        self.sigmoids = {decay: median.loc["sigmoids", decay] for decay in esl.DECAY}
        self.light = self.sigmoids[LIGHT]
        self.light_worst_start = starts.max().unstack().loc["sigmoids", LIGHT]
        constants = runs.query("method == 'constant' and generator == 'radial'")
        self.radial_constant = constants.set_index("replicate")["relative_error"]


class Claim(NamedTuple):
    """A claim holds on a training set if its effect there lies between `low` and `high`."""

    text: str
    contrast: str
    effect: Callable
    low: float = 0
    high: float = np.inf

    @property
    def rule(self):
        if self.high == np.inf:
            return f"> {self.low}"
        return f"< {self.high}" if self.low == -np.inf else f"{self.low} to {self.high}"


TOO_MANY = list(range(3, 11))
ENOUGH = [2, *TOO_MANY]
CLAIMS = [
    Claim(
        "Two units are best for the sigmoids",
        "Best other size, less 2 units",
        lambda e: e.light.drop(columns=2).min(axis=1) - e.light[2],
    ),
    Claim(
        "More units overfit",
        "10 units, less 2 units",
        lambda e: e.light[10] - e.light[2],
    ),
    Claim(
        "Some starts then do worse than least squares",
        "Worst start with 3 to 10 units, less least squares",
        lambda e: e.light_worst_start[TOO_MANY].max(axis=1) - e.light[0],
    ),
    Claim(
        "No decay is worse still",
        "Decay 0, less decay 0.0005; mean over 3 to 10 units",
        lambda e: (e.sigmoids[0] - e.light)[TOO_MANY].mean(axis=1),
    ),
    Claim(
        "Decay 0.1 is good at every size",
        "Worst of 2 to 10 units at decay 0.1, less 2 units at 0.0005",
        lambda e: e.sigmoids[0.1][ENOUGH].max(axis=1) - e.light[2],
        low=-np.inf,
        high=0.1,
    ),
    Claim(
        "Decay 0.1 is about the best with ten units",
        "Decay 0.1, less the best of the nine decays",
        lambda e: e.sigmoids[0.1][10] - np.min([at[10] for at in e.sigmoids.values()], axis=0),
        low=-np.inf,
        high=0.02,
    ),
    Claim(
        "Radial: networks do worse than the constant",
        "Best of 1 to 10 units, less the constant",
        lambda e: e.radial.drop(columns=0).min(axis=1) - e.radial_constant,
    ),
    Claim(
        "Radial: increasingly so with more units",
        "Slope per unit, over 1 to 10 units",
        lambda e: e.radial.drop(columns=0).apply(slope, axis=1),
    ),
    Claim(
        "Radial: the constant's relative error is 5",
        "The constant, less 5",
        lambda e: e.radial_constant - 5,
        low=-0.5,
        high=0.5,
    ),
]


def slope(errors):
    return np.polyfit(errors.index.to_numpy(float), errors, 1)[0]


def judge(runs):
    """For each claim, the mean `effect` and the share of training sets on which it `holds`."""
    import pandas as pd

    from simstudy.analysis import summarize

    errors, verdicts = Errors(runs), []
    for number, claim in enumerate(CLAIMS):
        effect = claim.effect(errors).dropna()
        holds = effect.between(claim.low, claim.high, inclusive="neither").astype(float)
        verdicts.append(pd.DataFrame({"claim": number, "effect": effect, "holds": holds}))
    return summarize(pd.concat(verdicts).reset_index(), "claim", metrics=["effect", "holds"])


def decompose(runs):
    """The fitted surface's `squared_bias` and `variance`, each over the Bayes error."""
    import pandas as pd

    from simstudy.analysis import summarize

    cells = []
    for _, cell in runs.dropna(subset="surface").groupby(["decay", "hidden"]):
        errors = np.stack(cell["surface"]) - esl.sum_of_sigmoids(PROBES)
        errors /= np.sqrt(cell[["noise_var"]].to_numpy(float))
        # Each training set's share of the two unbiased estimates.
        variance = np.mean((errors - errors.mean(axis=0)) ** 2, axis=1) / (1 - 1 / len(cell))
        squared_bias = np.mean(errors**2, axis=1) - variance
        keys = cell[["decay", "hidden", "replicate"]]
        cells.append(keys.assign(squared_bias=squared_bias, variance=variance))
    return summarize(pd.concat(cells), ["decay", "hidden"], metrics=["squared_bias", "variance"])


@study.figure
def claims(runs):
    """The book's claims. Errors are medians over the starts, at decay 0.0005 unless stated.

    In brackets: the Monte Carlo standard error.
    """
    import pandas as pd

    verdicts, errors = judge(runs), Errors(runs)
    columns = {
        "Claim": [claim.text for claim in CLAIMS],
        "Effect on relative test error": [claim.contrast for claim in CLAIMS],
        "Holds if": [claim.rule for claim in CLAIMS],
        "Share of training sets": report.with_mcse(verdicts.query("measure == 'holds'")),
        "Mean effect": report.with_mcse(verdicts.query("measure == 'effect'")),
        "Median effect": [claim.effect(errors).median() for claim in CLAIMS],
    }
    return pd.DataFrame(columns)


@study.figure
def hidden_units(runs):
    """The book's figure 11.6, over the training sets as well as the starts."""
    return esl.hidden_units(runs)


def curve(axes, cells, x, **look):
    axes.errorbar(cells[x], cells["value"], 1.96 * cells["mcse"], marker="o", **look)
    axes.grid(True, axis="y")


@study.figure
def starts_or_data(summary):
    """Of the test error's variance, the share due to the starts. The rest is due to the data.

    Bars are 95% Monte Carlo intervals.
    """
    shares = summary.query("measure == 'relative_error_share_starts' and hidden > 0")
    figure = report.new_figure(height=3.2)
    axes = figure.subplots()
    for generator, decay in [*(("sigmoids", decay) for decay in SHOWN), ("radial", LIGHT)]:
        cells = shares[(shares["generator"] == generator) & (shares["decay"] == decay)]
        curve(axes, cells, "hidden", label=f"{generator.capitalize()}, decay {decay}")
    axes.set(xlabel="Hidden units", xticks=range(1, 11))
    axes.set(ylabel="Variance: share due to starts", ylim=(-0.03, 1.03))
    figure.legend(loc="outside lower center", ncols=4)
    return figure


@study.figure
def bias_and_variance(runs):
    """The sum of sigmoids: what size and decay trade. Bars are 95% Monte Carlo intervals."""
    parts = decompose(runs)
    figure = report.new_figure(height=4.8)
    grid = figure.subplots(2, 2, sharex="col")
    for (by_size, by_decay), measure in zip(grid, ["squared_bias", "variance"], strict=True):
        cells = parts[parts["measure"] == measure]
        for decay in SHOWN:
            curve(by_size, cells[cells["decay"] == decay], "hidden", label=f"Decay {decay}")
        ten = cells.query("hidden == 10 and decay > 0")
        curve(by_decay, ten, "decay", color="black")
        by_size.set_ylabel(f"{measure.replace('_', ' ').capitalize()} / Bayes error")
    grid[1, 0].set(xlabel="Hidden units", xticks=esl.HIDDEN)
    grid[1, 1].set(xlabel="Weight decay, with ten units")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@study.figure
def bias_and_variance_table(runs):
    """The sum of sigmoids: squared bias and variance over the Bayes error, in chosen cells."""
    parts = decompose(runs).query("hidden in [1, 2, 10] and decay in [0, 0.0005, 0.1]")
    labels = {"hidden": "Hidden units", "decay": "Weight decay"}
    labels |= {"squared_bias": "Squared bias", "variance": "Variance"}
    return report.table(parts, ["squared_bias", "variance"], labels=labels)
