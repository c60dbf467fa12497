import pandas as pd
import pytest

from simstudy.report.levels import levels_of

FRAME = pd.DataFrame(
    {"method": ["trimmed", "mean", "trimmed"], "trim": pd.array([20, None, 5], "Int64")}
)


def test_text_goes_by_appearance_and_numbers_by_size():
    levels = levels_of(FRAME, ["method", "trim"])
    assert levels.names() == ["trimmed, trim = 5", "trimmed, trim = 20", "mean"]
    assert levels.codes.tolist() == [1, 2, 0]


def test_categories_keep_their_order_and_unused_ones_go():
    frame = FRAME.astype({"method": pd.CategoricalDtype(["median", "mean", "trimmed"])})
    assert levels_of(frame, "method").names() == ["mean", "trimmed"]


def test_no_columns_make_one_level():
    assert levels_of(FRAME, None).phrases() == [""]


def test_a_mistyped_column_gets_the_nearest_name():
    with pytest.raises(ValueError, match="no column 'trm'; did you mean 'trim'"):
        levels_of(FRAME, "trm")


def test_a_method_that_is_a_number_is_called_a_method():
    assert levels_of(pd.DataFrame({"method": [1]}), "method").phrases() == ["method = 1"]
