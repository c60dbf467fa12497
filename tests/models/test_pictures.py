from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose

from simstudy.models import NetClassifier, NetRegressor, pictures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def deep(iris):
    y = iris.pop("Species")
    return NetClassifier((5, 7, 5), decay=0.01, max_iter=40, history=True).fit(iris, y)


def test_a_deep_diagram_shows_every_weight_with_no_text_overlapping_or_clipped(deep):
    figure = pictures.plot_network(deep)
    texts = figure.axes[0].texts
    ends = [text.get_text().split("\n")[-1].replace("\N{MINUS SIGN}", "-") for text in texts]
    numbers = sorted(float(end) for end in ends if end[-1].isdigit())
    assert_allclose(numbers, np.sort(deep.fits_[0].weights), atol=0.05)
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_wide_network_is_sent_to_the_heat_maps():
    model = NetRegressor(2, decay=1, max_iter=1).fit(np.eye(60), np.arange(60))
    with pytest.raises(ValueError, match="use plot_weights"):
        pictures.plot_network(model)
    assert_allclose(
        pictures.plot_weights(model).axes[0].images[0].get_array(), model.fits_[0].layers[0].T
    )


def test_the_boundary_lies_at_even_odds_with_other_inputs_held_typical(infert):
    X, y = infert[["education", "age", "spontaneous", "parity"]], infert["case"]
    model = NetClassifier(2, decay=0.1).fit(X, y)
    drawn = pictures.plot_boundary(model, X, y).axes[0].collections
    line = next(each for each in drawn if isinstance(each, ContourSet) and not each.filled)
    points = pd.DataFrame(line.get_paths()[0].vertices, columns=["age", "spontaneous"])
    chances = model.predict_proba(points.assign(education="6-11yrs", parity=2))
    assert_allclose(chances, 0.5, atol=1e-3)


def test_the_history_ends_at_the_objective(deep):
    curve = pictures.plot_history(deep).axes[0].lines[0].get_ydata()
    assert len(curve) == deep.n_iter_ + 1
    assert curve[-1] == deep.objective_


def test_activation_curves_at_two_scales():
    v, steep = pictures.plot_activations(["tanh"], scales=[1, 10]).axes[0].lines[1].get_data()
    assert_allclose(steep, np.tanh(10 * v))


def test_users_names_are_never_read_as_mathematics():
    name = r"$\nonsense{$"
    X = pd.DataFrame({name: [1, 2, 3, 4], "b": [1, 3, 2, 4]})
    y = ["_a", "_a", name, name]
    model = NetClassifier(1, decay=0.1).fit(X, y)
    for figure in (
        pictures.plot_network(model),
        pictures.plot_weights(model),
        pictures.plot_generalized_weights(model, X),
        pictures.plot_boundary(model, X, y),
    ):
        figure.draw_without_rendering()
    assert [text.get_text() for text in figure.legends[0].texts] == [r"\$\nonsense{\$", "_a"]
