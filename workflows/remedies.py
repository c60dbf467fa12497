"""The remedies for overfitting of ESL's chapter 11, and two other models, on its simulated data."""

from types import SimpleNamespace

import esl
import numpy as np

from simstudy import Study, report

study = Study(
    "remedies",
    seed=1,
    replicates=40,
    aim="Which remedy for overfitting works best? Does any beat the constant on the radial model?",
    reference="constant",
)

study.generator(esl.sigmoids)
study.generator(esl.radial)
study.metric(esl.relative_error)

LIGHT = 0.0005  # The decay at which the book's ten units overfit.
TITLES = {"sigmoids": "Sum of sigmoids", "radial": "Radial"}


def ten_units(rng, X, y, **settings):
    from simstudy.models import NetRegressor

    return {"fit": NetRegressor(10, random_state=rng, verbose=False, **settings).fit(X, y)}


@study.method
def constant(y):
    """The mean of the training responses."""
    return {"fit": SimpleNamespace(predict=lambda X: y.mean())}


@study.method
def no_remedy(rng, X, y):
    """Ten hidden units at decay 0.0005, from one start."""
    return ten_units(rng, X, y, decay=LIGHT)


@study.method
def weight_decay(rng, X, y):
    """The penalty w^2, with its strength chosen by five-fold cross-validation."""
    run = ten_units(rng, X, y, decay=None, cv=5, starts=1)
    return run | {"strength": run["fit"].decay_}


@study.method
def weight_elimination(rng, X, y):
    """The penalty w^2 / (1 + w^2), with its strength chosen by five-fold cross-validation."""
    run = ten_units(rng, X, y, penalty="elimination", decay=None, cv=5, starts=1)
    return run | {"strength": run["fit"].decay_}


@study.method
def early_stopping(rng, X, y):
    """No penalty. A fifth of the training set is held out, and decides when to stop."""
    return ten_units(rng, X, y, decay=0, early_stopping=True, validation_fraction=0.2)


@study.method
def best_of_ten(rng, X, y):
    """Of ten starts at decay 0.0005, the one with the lowest training objective."""
    return ten_units(rng, X, y, decay=LIGHT, starts=10, combine="best")


@study.method
def averaging(rng, X, y):
    """The mean prediction of ten starts at decay 0.0005."""
    return ten_units(rng, X, y, decay=LIGHT, starts=10, combine="average")


@study.method
def bagging(rng, X, y):
    """The mean prediction of ten networks at decay 0.0005, each on its own bootstrap sample."""
    return ten_units(rng, X, y, decay=LIGHT, starts=10, combine="bagging")


@study.method
def projection_pursuit(rng, X, y):
    """One to five smooth ridge functions; generalised cross-validation decides how many."""
    from simstudy.models import ProjectionPursuit

    return {"fit": ProjectionPursuit(max_terms=5, random_state=rng).fit(X, y)}


@study.method
def radial_basis(rng, X, y):
    """30 Gaussian units at k-means centres; leave-one-out error sets their width and penalty."""
    from simstudy.models import RadialBasisNetwork

    return {"fit": RadialBasisNetwork(30, random_state=rng).fit(X, y)}


@study.metric
def beats_constant(fit, y, X_test, y_test):
    """Whether the test error is at least 1% below the constant's: a heavy penalty merely ties."""
    return np.mean((y_test - fit.predict(X_test)) ** 2) < 0.99 * np.mean((y_test - y.mean()) ** 2)


@study.figure
def errors(runs):
    """Test error over the training sets."""
    constant_fit = {"Constant fit": {"radial": 1 + esl.SIGNAL_TO_NOISE}}
    layout = {"col": "generator", "titles": TITLES, "sharey": False}
    runs = runs.query("method != 'constant'")
    runs["method"] = runs["method"].str.replace("_", " ").str.capitalize()
    return esl.boxes(runs, "method", "", constant_fit, **layout)


@study.figure
def errors_table(summary):
    """Mean relative test error; on the radial model, also paired with the constant's.

    In brackets: the Monte Carlo standard error.
    """
    import pandas as pd

    summary = summary.assign(entry=report.with_mcse(summary))
    cells = summary.pivot(index="method", columns=["generator", "measure"], values="entry")
    columns = {
        "Method": cells.index.str.replace("_", " ").str.capitalize(),
        "Sum of sigmoids": cells["sigmoids", "relative_error"],
        "Radial": cells["radial", "relative_error"],
        "Radial, less the constant": cells["radial", "relative_error_difference"],
        "Radial, share that beat it": cells["radial", "beats_constant"],
    }
    return pd.DataFrame(columns).reset_index(drop=True)
