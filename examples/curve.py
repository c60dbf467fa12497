"""One hidden layer approximates a curve ever better as it gains units.

python examples/curve.py [FOLDER]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error

from simstudy.models import NetRegressor
from simstudy.models.pictures import plot_activations
from simstudy.report.style import new_figure, save, style


def curve(x):
    return np.sin(3 * x) + 0.3 * x**2


@style()
def main(folder="figures/examples"):
    x, between = np.linspace(-3, 3, 100), np.linspace(-3, 3, 1000)
    figure = new_figure(height=2.1)
    for axes, hidden in zip(figure.subplots(1, 4, sharey=True), (1, 2, 4, 8), strict=True):
        # With no noise and next to no decay, a fit can go on improving long past max_iter.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = NetRegressor(hidden, decay=1e-6, starts=5).fit(x[:, None], curve(x))
        fitted = model.predict(between[:, None])
        error = root_mean_squared_error(curve(between), fitted)
        print(f"hidden={hidden}: RMSE {error:.4f}")
        axes.plot(between, curve(between), color="0.8", lw=3)
        axes.plot(between, fitted)
        axes.set(title=f"hidden = {hidden}\nRMSE {error:.2g}", xlabel="x")
    save(figure, Path(folder, "curve"))
    save(plot_activations(), Path(folder, "activations"))
    print(f"The pictures are in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
