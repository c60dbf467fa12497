import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from simstudy.models import NetRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 2))
Y = X[:, 0] * X[:, 1] + RNG.normal(0, 0.3, 50)


def test_the_best_start_has_the_lowest_objective():
    model = NetRegressor(2, decay=0.01, starts=6).fit(X, Y)
    starts = model.starts_
    assert starts["objective"].round(2).nunique() > 1
    assert starts["objective"][starts["kept"]].tolist() == [starts["objective"].min()]
    assert model.objective_ == starts["objective"].min()


def test_an_average_is_the_mean_of_its_members():
    model = NetRegressor(2, decay=0.01, starts=4, combine="average").fit(X, Y)
    assert len(model.fits_) == 4
    assert_allclose(model.predict(X), np.mean([fit.predict(X)[:, 0] for fit in model.fits_], 0))
    with pytest.raises(ValueError, match="need one network"):
        model.aic(X, Y)


def test_bagged_lines_vary_as_the_sandwich_formula_says():
    model = NetRegressor(0, starts=400, combine="bagging", standardize=False).fit(X, Y)
    design = np.column_stack([np.ones(len(X)), X])
    influence = np.linalg.pinv(design) * (Y - design @ np.linalg.lstsq(design, Y)[0])
    spread = np.std([fit.weights for fit in model.fits_], axis=0)
    assert_allclose(spread, np.linalg.norm(influence, axis=1), rtol=0.2)


@pytest.mark.parametrize("combine", ["best", "average"])
def test_a_start_that_diverges_is_left_out(combine):
    starts = [np.full(9, 1e100), np.linspace(-1, 1, 9)]
    model = NetRegressor(2, activation="identity", decay=0.1, start_weights=starts, combine=combine)
    with pytest.warns(ConvergenceWarning, match="1 of 2 starts diverged"):
        model.fit(X, Y)
    assert model.starts_["kept"].tolist() == [False, True]
    assert model.converged_ and np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("decay", [0.1, None])
@pytest.mark.parametrize("max_iter", [20, 1000])
def test_a_learning_rate_that_blows_up_is_blamed(decay, max_iter):
    model = NetRegressor(2, decay=decay, optimizer="backprop", learning_rate=50, max_iter=max_iter)
    with pytest.raises(ValueError, match=r"Every start diverged.*learning_rate below 50"):
        model.fit(X, Y)


def test_a_fit_that_runs_out_of_iterations_is_kept_with_a_warning():
    with pytest.warns(ConvergenceWarning, match=r"max_iter=3 \(0 of 2 starts converged\)"):
        model = NetRegressor(2, decay=0.1, starts=2, max_iter=3).fit(X, Y)
    assert (model.converged_, model.n_iter_) == (False, 3)
