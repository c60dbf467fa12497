"""A training set with its settings: fits many committees in one batch of the core."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.models.committee import Committee
from simstudy.models.progress import progress_bar
from simstudy.nets import Fit, Loss, Settings, fit_many

MOST_ROWS_TO_MERGE = 1000


class Recipe(NamedTuple):
    """One committee to fit. A case weight of zero leaves the row out."""

    hidden: Any
    decay: float
    weights: np.ndarray


@dataclass(frozen=True)
class Trainer:
    """`targets` has a column an output; `classes` numbers each row's class, if it has one."""

    X: np.ndarray
    targets: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray
    validation: np.ndarray | None
    settings: Settings
    starts: int
    start_weights: Sequence[np.ndarray]
    combine: str
    seed: int
    verbose: bool | None

    def fit(self, recipes: Sequence[Recipe], title: str) -> list[Committee]:
        lanes = [(recipe, start) for recipe in recipes for start in range(self.starts)]
        rngs = [np.random.default_rng([self.seed, start]) for _, start in lanes]
        weights = [recipe.weights for recipe, _ in lanes]
        if self.combine == "bagging":
            weights = [self._bootstrap(*pair) for pair in zip(weights, rngs, strict=True)]
        X, targets, case_weights = self._distinct_rows(weights)
        given = dict(enumerate(self.start_weights))
        with progress_bar(title, self.verbose) as progress:
            fits = fit_many(
                [X] * len(lanes),
                [targets] * len(lanes),
                [recipe.hidden for recipe, _ in lanes],
                [recipe.decay for recipe, _ in lanes],
                rngs,
                case_weights=case_weights,
                validation=[self.validation] * len(lanes),
                start_weights=[given.get(start) for _, start in lanes],
                progress=progress,
                **vars(self.settings),
            )
        return [
            self._committee(fits[i * self.starts : (i + 1) * self.starts], recipe.weights)
            for i, recipe in enumerate(recipes)
        ]

    def losses(self, outputs: np.ndarray, rows: Any) -> np.ndarray:
        """The loss by which predictions are judged, for each of the rows."""
        if self.classes is not None:
            return log_losses(probabilities(outputs), self.classes[rows])
        loss, targets = self.settings.loss, self.targets[rows]
        if targets.shape[1] > 1 or isinstance(loss, Loss):
            outputs, targets = self._as_trained(outputs), self._as_trained(targets)
        if isinstance(loss, Loss):
            return loss.function(outputs, targets).mean(axis=1)
        return (np.abs(outputs - targets) ** (1 if loss == "tao" else 2)).mean(axis=1)

    def _as_trained(self, values: np.ndarray) -> np.ndarray:
        if self.settings.standardize in (False, "inputs") or self.settings.output != "linear":
            return values
        spread = self.targets.std(axis=0)
        return (values - self.targets.mean(axis=0)) / np.where(spread > 0, spread, 1)

    def _committee(self, fits: list[Fit], weights: np.ndarray) -> Committee:
        sound = [fit for fit in fits if fit.ending != "diverged"]
        if self.combine != "best" or len(sound) < 2:
            return Committee(fits, sound)
        if self.validation is None or self.settings.patience is None:
            return Committee(fits, [min(sound, key=lambda fit: fit.objective)])
        rows = self.validation
        losses = [self.losses(fit.predict(self.X[rows]), rows) @ weights[rows] for fit in sound]
        return Committee(fits, [sound[np.argmin(losses)]])

    def _bootstrap(self, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rows = np.flatnonzero(weights if self.validation is None else weights * ~self.validation)
        drawn = weights.copy()
        drawn[rows] *= np.bincount(rng.integers(len(rows), size=len(rows)), minlength=len(rows))
        return drawn

    def _distinct_rows(self, weights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list]:
        """The data and each lane's case weights, with a small table's rows sorted and merged.

        Sums in another order round differently, which can end in another minimum. After merging,
        shuffling the rows or repeating one in place of weighting it gives the same fit.
        """
        X, targets = self.X, self.targets
        vectors = {id(vector): vector for vector in weights}
        row_by_row = self.validation is not None or self.settings.batch_size is not None
        if len(X) <= MOST_ROWS_TO_MERGE and not row_by_row:
            used = self.weights > 0
            rows = np.ascontiguousarray(np.hstack([X, targets])[used])
            as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()  # far quicker than unique(axis=0)
            _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
            X, targets = rows[first, : X.shape[1]], rows[first, X.shape[1] :]
            vectors = {key: np.bincount(group, vector[used]) for key, vector in vectors.items()}
        if all((vector == 1).all() for vector in vectors.values()):
            return X, targets, [None] * len(weights)
        return X, targets, [vectors[id(vector)] for vector in weights]


def log_losses(chances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that each row's own class was given; finite even if that is 0."""
    own = chances[np.arange(len(classes)), classes]
    return -np.log(np.maximum(own, 1e-15))


def probabilities(outputs: np.ndarray) -> np.ndarray:
    """A column a class, from one logistic output or from an output a class."""
    if outputs.shape[1] == 1:
        return np.hstack([1 - outputs, outputs])
    outputs = outputs + 1e-300
    return outputs / outputs.sum(axis=1, keepdims=True)
