"""Complete cases or multiple imputation? A mean and a slope, when outcomes are missing."""

import numpy as np

from simstudy import Options, Study

study = Study(
    "missing",
    seed=1,
    replicates=1000,
    aim="When does multiple imputation do better than an analysis of the complete cases?",
    reference="complete_cases",
    labels={
        "mechanism": "Mechanism",
        "m": "$m$",
        "before_deletion": "Before deletion",
        "complete_cases": "Complete cases",
        "imputation": "Multiple imputation",
        "mean": "Mean of $y$",
        "slope": "Slope of $y$ on $x$",
    },
)


@study.generator(mechanism=["MCAR", "MAR", "MNAR"], options=Options(share=True))
def cohort(rng, mechanism, n=200):
    """About 40% of y is deleted: by chance alone (MCAR), by x (MAR), or by y itself (MNAR)."""
    x = rng.normal(size=n)
    full_y = 1 + 0.5 * x + rng.normal(size=n)
    cause = {"MCAR": 0, "MAR": x, "MNAR": full_y - 1}[mechanism]
    y = np.where(cause + rng.logistic(size=n) > 0.45, np.nan, full_y)
    return {"x": x, "y": y, "full_y": full_y, "truth": {"mean": 1.0, "slope": 0.5}}


@study.step(m=[5, 20])
def impute(rng, x, y, m):
    """Draw the regression's parameters from their posterior, and then the missing y, m times."""
    X, seen = np.column_stack([np.ones(len(x)), x]), ~np.isnan(y)
    beta, (squares,), *_ = np.linalg.lstsq(X[seen], y[seen])
    sigma = np.sqrt(squares / rng.chisquare(seen.sum() - 2, size=(m, 1)))
    root = np.linalg.cholesky(np.linalg.inv(X[seen].T @ X[seen]))
    betas = beta + sigma * rng.normal(size=(m, 2)) @ root.T
    return {"imputed": np.where(seen, y, betas @ X.T + sigma * rng.normal(size=(m, len(y))))}


def analyse(x, y):
    """The mean and the slope, their variances and degrees of freedom. y may have a row a copy."""
    n, x, centred = len(x), x - x.mean(), y - y.mean(axis=-1, keepdims=True)
    slope, squares = y @ x / (x @ x), np.sum(centred**2, axis=-1)
    variance = [squares / (n - 1) / n, (squares / (x @ x) - slope**2) / (n - 2)]
    return np.array([y.mean(axis=-1), slope]), np.array(variance), np.array([n - 1, n - 2])


def outputs(estimate, variance, df):
    pairs = {"estimate": estimate, "se": np.sqrt(variance), "se_df": df}
    return {name: {"mean": mean, "slope": slope} for name, (mean, slope) in pairs.items()}


@study.method
def before_deletion(x, full_y):
    """The benchmark that no real analysis can have."""
    return outputs(*analyse(x, full_y))


@study.method
def complete_cases(x, y):
    """Only the people whose y is known."""
    seen = ~np.isnan(y)
    return outputs(*analyse(x[seen], y[seen]))


@study.method
def imputation(x, imputed, m):
    """Rubin's rules, with Barnard and Rubin's degrees of freedom."""
    estimates, variances, df = analyse(x, imputed)
    between = (1 + 1 / m) * estimates.var(axis=1, ddof=1)
    total = variances.mean(axis=1) + between
    lost = between / total
    observed_df = df * (df + 1) / (df + 3) * (1 - lost)
    return outputs(estimates.mean(axis=1), total, 1 / (lost**2 / (m - 1) + 1 / observed_df))
