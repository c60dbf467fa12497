"""Intervals for regression coefficients, with a real table as the population."""

import numpy as np
import pandas as pd

from simstudy import Options, Study

study = Study(
    "intervals",
    seed=1,
    replicates=2000,
    aim="Which interval for a regression coefficient keeps its coverage in small samples?",
    reference="classical",
)
TERMS = ["intercept", "petal_length", "sepal_width"]


def by_term(values):
    return dict(zip(TERMS, values, strict=True))


@study.setup(files=["data/iris.csv"])
def population():
    """Petal width on petal length and sepal width. The truth is the fit to all 150 flowers."""
    iris = pd.read_csv("data/iris.csv")
    all_X = np.column_stack([np.ones(len(iris)), iris["Petal.Length"], iris["Sepal.Width"]])
    all_y = iris["Petal.Width"].to_numpy()
    return {"all_X": all_X, "all_y": all_y, "truth": by_term(np.linalg.lstsq(all_X, all_y)[0])}


@study.generator(n=[15, 40, 150])
def resample(rng, all_X, all_y, n):
    """Flowers drawn with replacement. Their scatter grows with their size."""
    rows = rng.integers(len(all_y), size=n)
    return {"X": all_X[rows], "y": all_y[rows]}


@study.method
def classical(X, y):
    """Least squares, assuming one error variance."""
    bread = np.linalg.inv(X.T @ X)
    beta, df = bread @ X.T @ y, len(y) - len(TERMS)
    variance = np.sum((y - X @ beta) ** 2) / df
    return {
        "estimate": by_term(beta),
        "se": by_term(np.sqrt(variance * bread.diagonal())),
        "se_df": df,
    }


@study.method(kind=["HC0", "HC3"])
def sandwich(X, y, kind):
    """Least squares with robust errors. HC3 inflates each residual by its leverage."""
    weights = np.linalg.solve(X.T @ X, X.T)
    beta, leverage = weights @ y, np.sum(X * weights.T, axis=1)
    residuals = (y - X @ beta) / (1 - leverage if kind == "HC3" else 1)
    se = np.linalg.norm(weights * residuals, axis=1)
    return {"estimate": by_term(beta), "se": by_term(se), "se_df": len(y) - len(TERMS)}


@study.method(options=Options(where=lambda n: n >= 40))
def bootstrap(rng, X, y):
    """Percentiles of 200 refits to resampled flowers. The smallest samples could be singular."""
    rows = rng.integers(len(y), size=(200, len(y)))
    refits = np.linalg.solve(X[rows].mT @ X[rows], X[rows].mT @ y[rows][..., None])[..., 0]
    lower, upper = np.quantile(refits, [0.025, 0.975], axis=0)
    return {
        "estimate": by_term(np.linalg.lstsq(X, y)[0]),
        "lower": by_term(lower),
        "upper": by_term(upper),
    }
