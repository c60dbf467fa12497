"""Held-out error under default settings: simstudy, R's nnet and scikit-learn's MLP.

    python -m benchmarks.defaults

Every table gets 5-fold cross-validation twice over, with the same folds for all three. The peers
get inputs and a numeric response standardised on the training rows, and nnet, which has no
default size, gets our ten units. The score is the share misclassified or the RMSE. A peer ties
with us if the paired difference in loss, over the rows, is within two standard errors.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.harness import rscript
from simstudy.models import NetClassifier, NetRegressor

REPEATS = 2
PEERS = ("nnet", "MLP")


def tables():
    """Name, inputs, response, and whether the response is a class."""
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, y, name != "diabetes"
    for name, table in rscript("defaults.R", job="tables").items():
        y = np.array(table["y"])
        yield name, np.array(table["x"], float), y - table["classify"], table["classify"]


def standardised(X, y, train, test, classify):
    inputs = StandardScaler().fit(X[train])
    centre, spread = (0, 1) if classify else (y[train].mean(), y[train].std())
    return {
        "x": inputs.transform(X[train]),
        "y": y[train] if classify else (y[train] - centre) / spread,
        "new": inputs.transform(X[test]),
        "centre": centre,
        "spread": spread,
    }


def losses(X, y, classify):
    """Each row's mean held-out loss, with a column a contender."""
    splitter = RepeatedStratifiedKFold if classify else RepeatedKFold
    splits = list(splitter(n_splits=5, n_repeats=REPEATS, random_state=1).split(X, y))
    folds = [standardised(X, y, train, test, classify) for train, test in splits]
    nnet = rscript("defaults.R", job="fit", classify=classify, folds=folds)
    ours, mlp = (NetClassifier, MLPClassifier) if classify else (NetRegressor, MLPRegressor)
    total = np.zeros((len(y), 3))
    for i, ((train, test), fold) in enumerate(zip(splits, folds, strict=True)):
        peers = [nnet[i], mlp(random_state=i).fit(fold["x"], fold["y"]).predict(fold["new"])]
        predictions = np.column_stack(
            [
                ours(random_state=i, verbose=False).fit(X[train], y[train]).predict(X[test]),
                *(np.array(peers) * fold["spread"] + fold["centre"]),
            ]
        )
        errors = predictions - y[test, None]
        total[test] += errors != 0 if classify else errors**2
    return pd.DataFrame(total / REPEATS, columns=["simstudy", *PEERS])


def verdict(differences):
    if abs(differences.mean()) <= 2 * differences.sem():
        return "tie"
    return "win" if differences.mean() < 0 else "loss"


def main():
    print("| Table | Rows x inputs | Score | simstudy | nnet | MLP | Against nnet | Against MLP |")
    print("|---|---|---|---|---|---|---|---|")
    for name, X, y, classify in tables():
        loss = losses(X, y, classify)
        scores = 100 * loss.mean() if classify else np.sqrt(loss.mean())
        cells = [
            name,
            "{} x {}".format(*X.shape),
            "% wrong" if classify else "RMSE",
            *(f"**{s:#.3g}**" if np.isclose(s, scores.min()) else f"{s:#.3g}" for s in scores),
            *(verdict(loss["simstudy"] - loss[peer]) for peer in PEERS),
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        main()
