"""Elements of Statistical Learning, 2nd ed., section 11.6: neural networks on simulated data."""

import numpy as np

from simstudy import Options, Study, nets, report

study = Study(
    "esl",
    seed=1,
    replicates=1,  # The book draws one training set.
    aim="How do the hidden units, the weight decay and the random start affect test error?",
    store_data=True,
)

N_TRAIN, N_TEST, SIGNAL_TO_NOISE = 100, 10_000, 4
HIDDEN = range(11)
DECAY = [0, 0.0005, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14]


def sample(rng, f, inputs, signal_var):
    """Y = f(X) + Gaussian noise, for standard normal X."""
    noise_var = signal_var / SIGNAL_TO_NOISE
    X = rng.standard_normal((N_TRAIN + N_TEST, inputs))
    y = f(X) + rng.normal(0, np.sqrt(noise_var), len(X))
    train = {"X": X[:N_TRAIN], "y": y[:N_TRAIN]}
    return train | {"X_test": X[N_TRAIN:], "y_test": y[N_TRAIN:], "noise_var": noise_var}


def sum_of_sigmoids(X):
    return sum(1 / (1 + np.exp(-X @ a)) for a in ([3, 3], [3, -3]))


def product_of_densities(X):
    return np.exp(-np.sum(X**2, axis=1) / 2) / (2 * np.pi) ** 5


@study.generator
def sigmoids(rng):
    """A sum of two sigmoids of two inputs. Var f is by quadrature."""
    return sample(rng, sum_of_sigmoids, inputs=2, signal_var=0.32652293)


@study.generator
def radial(rng):
    """The product of ten standard normal densities. Var f is exact."""
    signal_var = (2 * np.pi * np.sqrt(3)) ** -10 - (2 * np.sqrt(np.pi)) ** -20
    return sample(rng, product_of_densities, inputs=10, signal_var=signal_var)


@study.method(hidden=HIDDEN, decay=DECAY, options=Options(starts=10, batch=True))
def network(rng, X, y, hidden, decay):
    """One layer of logistic units, on standardised data; with no units, least squares."""
    decay = [d if h else 0 for h, d in zip(hidden, decay, strict=True)]
    fits = nets.fit_many(X, y, hidden, decay, rng, max_iter=1000)
    return [
        {"fit": f, "objective": f.objective, "iterations": f.iterations, "converged": f.converged}
        for f in fits
    ]


@study.metric
def relative_error(fit, X_test, y_test, noise_var):
    """The test mean squared error over the Bayes error."""
    return np.mean((y_test - fit.predict(X_test)) ** 2) / noise_var


def boxes(runs, x, xlabel, lines=(), **layout):
    lines = {"Bayes error": 1, **dict(lines)}
    return report.boxplot(
        runs,
        x,
        "relative_error",
        xlabel=xlabel,
        ylabel="Relative test error",
        lines=lines,
        **layout,
    )


@study.figure
def hidden_units(runs):
    """Test error over the starts, with weight decay 0.0005 (the book's figure 11.6)."""
    return boxes(
        runs.query("decay == 0.0005"),
        "hidden",
        "Hidden units",
        lines={"Constant fit": {"radial": 1 + SIGNAL_TO_NOISE}},
        col="generator",
        titles={"sigmoids": "Sum of sigmoids", "radial": "Radial"},
        sharey=False,
    )


@study.figure
def weight_decay(runs):
    """The sum of sigmoids, without weight decay and with (the book's figure 11.7)."""
    runs = runs.query("generator == 'sigmoids' and decay in [0, 0.1]")
    titles = {0: "No weight decay", 0.1: "Weight decay 0.1"}
    return boxes(runs, "hidden", "Hidden units", col="decay", titles=titles)


@study.figure
def decay_sweep(runs):
    """The sum of sigmoids, with ten hidden units (the book's figure 11.8)."""
    runs = runs.query("generator == 'sigmoids' and hidden == 10 and decay != 0.0005")
    return boxes(runs, "decay", "Weight decay")
