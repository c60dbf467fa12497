import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.models import ProjectionPursuit, pursuit

LATTICE = np.stack(np.meshgrid(*[np.linspace(-1, 1, 21)] * 2), axis=-1).reshape(-1, 2)
PRODUCT = LATTICE.prod(axis=1)


def test_two_terms_recover_a_product_and_one_cannot():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    one, two = (ProjectionPursuit(terms).fit(X, X.prod(axis=1)) for terms in (1, 2))
    assert one.score(LATTICE, PRODUCT) < 0.8
    assert two.score(LATTICE, PRODUCT) > 0.9999
    # X1 X2 is a difference of squares of a X1 + b X2 and a X1 - b X2.
    slopes = two.directions_[:, 0] / two.directions_[:, 1]
    assert_allclose(slopes[0], -slopes[1], rtol=0.02)


def test_no_worse_than_rs_ppr_with_either_smoother(r_values):
    for case in r_values["product"]:
        predictions = ProjectionPursuit(2).fit(case["x"], case["y"]).predict(LATTICE)
        assert np.mean((predictions - PRODUCT) ** 2) <= min(case["lattice_errors"])


def test_the_number_of_terms_and_the_direction_are_found():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 4)) * [1, 10, 1, 1]
    direction = np.array([1, 0.1, 0, 0]) / np.hypot(1, 0.1)
    model = ProjectionPursuit().fit(X, np.sin(X @ direction) + rng.normal(0, 0.1, 300))
    assert_allclose(np.abs(model.directions_), [direction], atol=0.03)


def test_redundant_and_constant_columns_change_nothing():
    padded = np.column_stack([LATTICE, LATTICE.sum(axis=1), np.full(len(LATTICE), 0.1)])
    assert ProjectionPursuit(2).fit(padded, PRODUCT).score(padded, PRODUCT) > 0.9999


def test_a_bad_number_of_terms_is_refused():
    with pytest.raises(ValueError, match="terms must be a whole number, at least 1; got 0"):
        ProjectionPursuit(0).fit(LATTICE, PRODUCT)


def test_a_table_that_is_searched_on_a_sample_is_fitted_on_all_its_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = np.sin(X @ [1, 1, 0]) + rng.normal(0, 0.3, 5000)
    whole = ProjectionPursuit(1).fit(X, y)
    monkeypatch.setattr(pursuit, "SEARCH_ROWS", 100)
    assert np.std(ProjectionPursuit(1).fit(X, y).predict(X) - whole.predict(X)) < 0.01
