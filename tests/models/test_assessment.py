import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, LeaveOneOut

from simstudy.models import NetClassifier, NetRegressor, ProjectionPursuit, assess


def test_a_linear_network_equals_the_baseline_and_both_are_printed(iris, capsys):
    y = iris.pop("Sepal.Length")
    result = assess(NetRegressor(0), iris, y)
    assert result.loc["NetRegressor", "rmse"] == pytest.approx(result.loc["linear", "rmse"], 1e-4)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["NetRegressor", "linear", "constant"]


def test_a_product_is_seen_to_beat_the_line():
    X = np.random.default_rng(0).normal(size=(100, 2))
    row = assess(ProjectionPursuit(2), X, X.prod(axis=1)).loc["ProjectionPursuit"]
    assert row["r2"] > 0.9 and row["vs_linear"] < -2 * row["se"]


@pytest.mark.filterwarnings("error")
def test_a_lone_class_and_a_lone_level_are_survived(iris, capsys):
    y = iris.pop("Species").mask(iris.index == 0, "hybrid")
    iris["bed"] = ["north", "south"] * 74 + ["north", "west"]
    assert assess(NetClassifier(2, decay=0.1), iris, y).loc["NetClassifier", "error"] < 0.1
    assert "149 of 150 rows held out" in capsys.readouterr().out


def test_bad_cells_are_named_by_the_users_rows():
    X = pd.DataFrame({"dose": [*range(9), np.nan]}, index=list("abcdefghij"))
    with pytest.raises(ValueError, match=r"'dose' is missing .* in row 'j'"):
        assess(NetRegressor(), X, np.arange(10))


@pytest.mark.parametrize("cv", [5, 3, LeaveOneOut()])
@pytest.mark.parametrize("positives", [2, 7])
def test_the_constant_has_an_auc_of_a_half_and_a_perfect_ranking_of_one(cv, positives):
    y = np.arange(16) < positives
    auc = assess(NetClassifier((), decay=0.1), y[:, None] * 1.0, y, cv=cv)["auc"]
    assert auc.tolist() == [1, 1, 0.5]


def test_the_auc_counts_the_pairs_within_each_fold():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = x + rng.normal(size=60) > 0.5
    splits = list(KFold(3).split(x))
    pairs = [np.subtract.outer(x[t][y[t]], x[t][~y[t]]).ravel() for _, t in splits]
    auc = assess(NetClassifier(0), x[:, None], y, cv=splits).loc["NetClassifier", "auc"]
    assert auc == pytest.approx(np.mean(np.concatenate(pairs) > 0))
