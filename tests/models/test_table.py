import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.models import NetRegressor
from simstudy.models.table import (
    learn_inputs,
    read_case_weights,
    read_inputs,
    read_labels,
    read_response,
)

FRAME = pd.DataFrame({"age": [30, 40, 50], "sex": ["m", "f", "m"], 7: [0.1, 0.2, 0.3]})
ENCODED = [[30, 1, 0.1], [40, 0, 0.2], [50, 1, 0.3]]


def trained_on(X):
    return NetRegressor(0).fit(X, np.arange(len(X)))


def test_inputs_are_named_after_columns_and_levels():
    assert trained_on(FRAME).input_names_ == ["age", "sex=m", "7"]


@given(st.permutations([*FRAME.columns, "note"]))
def test_columns_are_matched_by_name_and_others_ignored(order):
    assert read_inputs(trained_on(FRAME), FRAME.assign(note=np.nan)[order]).tolist() == ENCODED


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="lacks columns used in training: 'sex'"):
        read_inputs(trained_on(FRAME), FRAME.drop(columns="sex"))


@pytest.mark.parametrize(
    "row", [FRAME.iloc[[1]], FRAME.iloc[1], FRAME.iloc[1].to_dict(), [[40, "f", 0.2]]]
)
def test_a_single_row_in_any_form(row):
    assert read_inputs(trained_on(FRAME), row).tolist() == [ENCODED[1]]


def test_an_arrow_table_is_matched_by_name_too():
    table = pa.table(FRAME[["age", "sex"]])
    assert read_inputs(trained_on(table), table.select(["sex", "age"]))[0].tolist() == [30, 1]


def test_a_series_is_a_table_of_one_column():
    assert read_inputs(trained_on(FRAME["age"]), FRAME["age"]).tolist() == [[30], [40], [50]]


def test_an_array_with_text_is_read_like_a_frame():
    assert learn_inputs(NetRegressor(), FRAME.to_numpy()).tolist() == ENCODED


def test_a_bad_cell_of_an_array_is_named():
    X = np.ones((4, 3))
    X[2, 1] = np.inf
    with pytest.raises(ValueError, match="Column 1 is infinite in row 2"):
        trained_on(X)


def test_a_word_at_prediction_does_not_make_a_numeric_column_levels():
    with pytest.raises(ValueError, match="'age' should hold numbers but has 'old' in row 0"):
        read_inputs(trained_on(FRAME), FRAME.iloc[[0]].assign(age="old"))


def test_repeated_column_names_are_refused():
    with pytest.raises(ValueError, match="more than one column called 'age'"):
        trained_on(FRAME[["age", "age"]])


def test_a_float_array_is_not_copied():
    X = np.ones((4, 3))
    assert learn_inputs(NetRegressor(), X) is X


@pytest.mark.parametrize(
    ("read", "y", "message"),
    [
        (read_response, pd.Series(["1", "x", "3"], name="cost"), "'cost' should hold numbers"),
        (read_response, ["a", "b", "a"], "use NetClassifier"),
        (read_response, [1, np.nan, 3], "'y' is missing .* in row 1"),
        (read_response, pd.DataFrame({"a": [1, 2, 3], "b": [1, 2, np.inf]}), "'b' is infinite"),
        (read_response, [1, 2], r"X has 3 rows, but y has shape \(2,\)"),
        (read_labels, ["a", None, "b"], "'y' is missing .* in row 1"),
        (read_labels, ["a", np.nan, "b"], "'y' is missing .* in row 1"),
        (read_labels, [1, 0, "yes"], "mixes text and numbers in row 2"),
        (read_case_weights, [1, -1, 1], "is negative in row 1"),
    ],
)
def test_a_bad_response_or_weight_is_named(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(y, 3)
