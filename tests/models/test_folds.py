import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from simstudy.models import NetRegressor
from simstudy.models.folds import split_rows, validation_rows


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(2, 4))
def test_each_row_is_held_out_once_and_every_class_always_trains(counts, folds):
    classes = np.repeat(np.arange(len(counts) + 2), [2, 2, *counts])
    splits = split_rows(folds, np.ones(len(classes)), classes, seed=0)
    held_out = sorted(np.concatenate([test for _, test in splits]))
    assert held_out == np.flatnonzero(np.bincount(classes)[classes] > 1).tolist()
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(len(classes)))
        assert set(classes[train]) == set(classes)


def test_rows_of_weight_zero_are_not_held_out():
    splits = split_rows(2, np.array([0, 1, 1, 0]), None, seed=0)
    assert sorted(test.item() for _, test in splits) == [1, 2]


def test_a_splitter_is_used_as_it_is():
    (_, (train, test)) = split_rows(TimeSeriesSplit(2), np.ones(6), None, seed=0)
    assert (train.tolist(), test.tolist()) == ([0, 1, 2, 3], [4, 5])


def test_validation_rows_keep_the_class_proportions():
    classes = np.repeat([0, 1], [80, 20])
    assert np.bincount(classes[validation_rows(0.2, np.ones(100), classes, 0)]).tolist() == [16, 4]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Too few rows to split into 5 folds.*Give decay"),
        ({"decay": 0.1, "early_stopping": True}, "Too few rows for early stopping"),
    ],
)
def test_too_few_rows_is_the_stated_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        NetRegressor(**settings).fit([[1], [2]], [1, 2])
