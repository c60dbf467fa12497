import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import jaccard_score, precision_score, recall_score

from simstudy.models import confusion


def test_the_rates_of_a_two_by_two_table():
    counts = [28, 6, 4, 10]
    result = confusion(np.repeat([0, 1, 0, 1], counts), np.repeat([0, 0, 1, 1], counts))
    assert result.table.to_numpy().tolist() == [[28, 6], [4, 10]]
    assert result.accuracy == 38 / 48
    assert result.rates.loc[1].to_dict() == pytest.approx(
        {
            "sensitivity": 10 / 16,
            "specificity": 28 / 32,
            "LR+": 5,
            "LR-": 3 / 7,
            "DOR": 35 / 3,
            "PPV": 10 / 14,
            "NPV": 28 / 34,
            "FDR": 4 / 14,
            "FOR": 6 / 34,
            "Jaccard": 10 / 20,
        }
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(*[st.sampled_from("cab")] * 2), min_size=1))
def test_each_class_against_the_rest_agrees_with_scikit_learn(pairs):
    actual, predicted = map(list, zip(*pairs, strict=True))
    rates = confusion(actual, predicted).rates
    for name, score in ("sensitivity", recall_score), ("PPV", precision_score):
        assert_allclose(rates[name], score(actual, predicted, average=None, zero_division=np.nan))
    assert_allclose(rates["Jaccard"], jaccard_score(actual, predicted, average=None))


def test_boolean_classes_and_a_perfect_test():
    rates = confusion([True, False, True], [True, False, True]).rates
    assert rates.index.tolist() == [False, True]
    assert rates["LR+"].tolist() == [np.inf, np.inf]
