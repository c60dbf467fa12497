"""The loss of many settings on held-out rows, with every fold's fits in one batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.models.committee import Committee, divergence
from simstudy.models.folds import Split, split_rows
from simstudy.models.trainer import Recipe, Trainer, probabilities

DECAYS = (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
MANY_ROWS = 2000  # beyond, one fold holds out enough rows to compare decays


def only(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The case weights, with 0 for every row that is not among `rows`."""
    return weights * np.bincount(rows, minlength=len(weights))


def score(trainer: Trainer, committees: Sequence[Committee], rows: Sequence[np.ndarray]) -> dict:
    """Pool each committee's losses on its own rows. If one diverged, the loss is infinite."""
    pairs = zip(committees, rows, strict=True)
    outputs = np.vstack([committee.predict(trainer.X[part]) for committee, part in pairs])
    pooled = np.concatenate(rows)
    shares = trainer.weights[pooled] / trainer.weights[pooled].sum()
    losses = trainer.losses(outputs, pooled)
    loss = shares @ losses
    if not np.isfinite(loss):
        return {"loss": np.inf}
    scores = {"loss": loss, "se": np.linalg.norm(shares * (losses - loss))}
    if trainer.classes is not None:
        scores["error"] = shares @ (
            probabilities(outputs).argmax(axis=1) != trainer.classes[pooled]
        )
    return scores


def compare_settings(
    trainer: Trainer, settings: Sequence[tuple[Any, float]], splits: list[Split], title: str
) -> pd.DataFrame:
    """A row for each (hidden, decay), with its held-out loss."""
    weights = [only(train, trainer.weights) for train, _ in splits]
    committees = trainer.fit([Recipe(*each, fold) for each in settings for fold in weights], title)
    rows = []
    for i, (hidden, decay) in enumerate(settings):
        folds = committees[i * len(splits) : (i + 1) * len(splits)]
        converged = np.mean([fit.converged for fold in folds for fit in fold.tried])
        scores = score(trainer, folds, [test for _, test in splits])
        rows.append({"hidden": hidden, "decay": decay, **scores, "converged": converged})
    table = pd.DataFrame(rows)
    if np.isinf(table["loss"]).all():
        raise ValueError(divergence(trainer.settings))
    return table


def compare_decays(trainer: Trainer, hidden: Any, cv: Any) -> pd.DataFrame:
    """The held-out loss of one start at each of `DECAYS`."""
    advice = "Give decay, so that cross-validation need not choose it."
    splits = split_rows(
        5 if cv is None else cv, trainer.weights, trainer.classes, trainer.seed, advice
    )
    if cv is None and len(trainer.X) > MANY_ROWS:
        splits = splits[:1]
    single = replace(trainer, starts=1, combine="best")
    return compare_settings(single, [(hidden, decay) for decay in DECAYS], splits, "Choosing decay")


def best_decay(compared: pd.DataFrame) -> float:
    """The decay with the least held-out loss, in a table from `compare_decays`."""
    return float(compared["decay"][compared["loss"].idxmin()])
