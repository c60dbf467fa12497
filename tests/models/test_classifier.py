from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simstudy.models import NetClassifier, confusion

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RISKS = ["age", "parity", "induced", "spontaneous"]
DIGITS = Path(__file__).parents[3] / "shared" / "data"


def test_neuralnets_infertility_fit_is_reproduced(infert, infert_fit):
    train, test = (infert.iloc[np.array(infert_fit[f"{p}_rows"]) - 1] for p in ("train", "test"))
    model = NetClassifier(
        hidden=4,
        decay=0,
        optimizer="rprop+",
        tol=0.01,
        max_iter=100_000,
        standardize=False,
        start_weights=infert_fit["start_weights"],
    ).fit(train[RISKS], train["case"])
    expected = infert_fit["expected"]
    assert model.converged_
    assert model.objective_ == pytest.approx(expected["error"], abs=1e-7)
    assert model.n_iter_ + 1 == expected["steps_counted_from_1"]
    assert_allclose(model.predict_proba(train)[:6, 1], expected["first_fitted"], rtol=1e-7)
    table = confusion(test["case"], model.predict(test)).table
    assert table.to_numpy().tolist() == expected["test_confusion_predicted_by_actual"]


@pytest.mark.parametrize("output", ["logistic", "softmax"])
def test_no_hidden_layer_is_rs_glm(infert, r_values, output):
    X, y, glm = infert[RISKS], infert["case"], r_values["glm"]
    model = NetClassifier(0, output=output).fit(X, y)
    assert_allclose(model.predict_proba(X)[:5, 1], glm["fitted"], atol=1e-4)
    assert_allclose([model.aic(X, y), model.bic(X, y)], [glm["aic"], glm["bic"]], rtol=1e-6)


def test_no_hidden_layer_with_three_classes_is_rs_multinom(iris, r_values):
    X, y, multinom = iris[["Sepal.Width"]], iris["Species"], r_values["multinom"]
    model = NetClassifier(0).fit(X, y)
    assert_allclose(model.predict_proba(X)[:5], multinom["fitted"], atol=1e-4)
    assert_allclose(model.aic(X, y), multinom["aic"], rtol=1e-6)


def test_a_logistic_output_a_class_with_squared_error(iris):
    y = iris.pop("Species")
    model = NetClassifier(3, output="logistic", loss="squared_error", decay=0.01).fit(iris, y)
    assert_allclose(model.predict_proba(iris).sum(axis=1), 1)
    assert model.score(iris, y) > 0.95


def test_shuffled_rows_give_the_same_fit_and_class_names(iris):
    shuffled = iris.sample(frac=1, random_state=1).sort_values("Species", ascending=False)
    first, second = (
        NetClassifier(3, decay=0.1).fit(frame.iloc[:, :4], frame["Species"])
        for frame in (iris, shuffled)
    )
    assert_array_equal(first.predict_proba(iris), second.predict_proba(iris))
    assert second.predict(iris.iloc[[0, 60, 100]]).tolist() == ["setosa", "versicolor", "virginica"]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        pd.array([True, False], dtype="boolean"),
        np.array([2.0, -1.0]),
        pd.Categorical(["yes", "no"], ["yes", "no", "unused"]),
        pd.Categorical([10, 2]),
        np.array(["10", "2"]),
        np.arange(26, 0, -1),
    ],
)
def test_labels_come_back_as_given(labels):
    y = pd.Series(labels).repeat(3)
    X = np.eye(len(labels)).repeat(3, axis=0)
    predicted = NetClassifier((), decay=0.01).fit(X, y).predict(X).tolist()
    assert predicted == y.tolist()
    assert type(predicted[0]) is type(y.tolist()[0])


def test_choosing_decay_survives_a_class_with_one_row_and_a_level_with_one(iris):
    y = iris.pop("Species").mask(iris.index == 0, "hybrid")
    iris["bed"] = ["north", "south"] * 74 + ["north", "west"]
    model = NetClassifier(3, max_iter=50).fit(iris, y)
    assert model.classes_[0] == "hybrid"
    assert model.score(iris, y) > 0.95


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="only one class, 'a'"):
        NetClassifier().fit([[1], [2]], ["a", "a"])


@pytest.mark.skipif(not (DIGITS / "zip_train.csv.gz").exists(), reason="needs the ZIP code digits")
def test_thousands_of_weights_fit_with_progress(capsys):
    train, test = (
        pd.read_csv(DIGITS / f"zip_{part}.csv.gz").to_numpy() for part in ("train", "test")
    )
    model = NetClassifier(12, decay=0.1, max_iter=50, verbose=True).fit(train[:, 1:], train[:, 0])
    assert len(model.weight_table()) == 3214
    assert model.score(test[:, 1:], test[:, 0]) > 0.88
    assert "100%" in capsys.readouterr().err


def test_any_categories_are_classes():
    X = np.linspace(0, 1, 30)[:, None]
    for y in (pd.qcut(X[:, 0], 3), pd.Categorical(np.where(X[:, 0] > 0.5, 1.5, 0.5))):
        model = NetClassifier(hidden=2, decay=0.001).fit(X, pd.Series(y))
        assert list(model.predict(X[[0, -1]])) == [y[0], y[-1]]
