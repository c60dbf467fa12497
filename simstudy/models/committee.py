"""What is kept of several starts: the best fit, or all sound ones to be averaged."""

import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from simstudy.nets import Fit, Settings


@dataclass(frozen=True)
class Committee:
    """`tried` has a fit for every start, and `members` are those that predict."""

    tried: list[Fit]
    members: list[Fit]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The members' mean outputs, a column an output; NaN if every start diverged."""
        first, *others = self.members or self.tried[:1]
        outputs = first.predict(X)
        if others:
            for fit in others:
                outputs += fit.predict(X)
            outputs /= len(self.members)
        return outputs

    def generalized_weights(self, X: np.ndarray) -> np.ndarray:
        """The derivatives of the outputs' logits: (cases, outputs, inputs)."""
        if len(self.members) == 1:
            return self.members[0].input_gradients(X, logit=True)
        slopes = np.mean([fit.input_gradients(X) for fit in self.members], axis=0)
        if self.members[0].output == "linear":
            return slopes
        p = self.predict(X)[:, :, None]
        return slopes / (p * (1 - p))

    def report_trouble(self, settings: Settings) -> None:
        """Raise if no start is usable; warn of any that diverged, or that is kept unfinished."""
        endings = Counter(fit.ending for fit in self.tried)
        kept = Counter(fit.ending for fit in self.members)
        of = f"of {len(self.tried)} starts"
        if not self.members:
            raise ValueError(divergence(settings))
        if endings["diverged"]:
            _warn(f"{endings['diverged']} {of} diverged, and are left out. {_remedy(settings)}")
        converged = f"({endings['converged']} {of} converged)"
        if kept["max_iter"]:
            _warn(
                f"A fit that is kept was still moving at max_iter={settings.max_iter} {converged}. "
                "Raise max_iter or decay."
            )
        if kept["stalled"]:
            _warn(
                f"A fit that is kept stopped improving with its gradient above tol={settings.tol} "
                f"{converged}. Raise tol."
            )


def divergence(settings: Settings) -> str:
    return f"Every start diverged: the objective blew up. {_remedy(settings)}"


def _remedy(settings: Settings) -> str:
    if settings.optimizer == "backprop":
        return f"Try a learning_rate below {settings.learning_rate}."
    if not (isinstance(settings.activation, str) and isinstance(settings.chosen_loss, str)):
        return "Check that your activation and loss are finite everywhere."
    return "Check the size of the start weights, and use standardize=True."


def _warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
