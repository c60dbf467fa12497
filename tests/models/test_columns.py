import numpy as np
import pandas as pd
import pytest

from simstudy.models.columns import Levels, as_numbers, holds_levels


@pytest.mark.parametrize(
    "cells",
    [
        [1.5, "n/a", 2.5],
        ["1.5", "2", "?", "?", "?", "?"],
        ["0", "0", "0", "0", "yes", "no"],
        ["1,5", "2,5", "3,5"],
        ["$10", "$12"],
        ["5%", "7%"],
        [f"{weight / 10} kg" for weight in range(20)],
    ],
)
def test_numbers_with_words_are_refused_rather_than_made_levels(cells):
    column = pd.Series(cells, name="dose")
    assert not holds_levels(column)
    with pytest.raises(ValueError, match="'dose' should hold numbers but has"):
        as_numbers(column)


def test_a_stray_word_is_named_with_its_row():
    with pytest.raises(ValueError, match="has 'ten' in row 'b'"):
        as_numbers(pd.Series(["1", "ten", "3"], index=list("abc"), name="dose"))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["0-5yrs", "6-11yrs", "12+ yrs"]),
        pd.Series(["Golf", "Polo", "Civic", "900"]),
        pd.Series([1, 2, 3], dtype="category"),
    ],
)
def test_labels_are_levels(column):
    assert holds_levels(column)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([" 0", "1.0 "]),
        pd.Series([False, True]),
        pd.Series([False, True], dtype=object),
        pd.Series([False, True], dtype="boolean"),
        pd.Series([0, 1], dtype="Int64"),
        pd.Series(pd.to_datetime(["1970-01-01", "1970-01-02"])),
        pd.Series(pd.to_datetime(["1970-01-01", "1970-01-02"], utc=True)),
        pd.Series(pd.to_timedelta([0, 24], unit="h")),
    ],
)
def test_every_kind_of_number_is_read(column):
    assert not holds_levels(column)
    assert as_numbers(column).tolist() == [0, 1]


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, "", "  "])
@pytest.mark.parametrize(("read", "cell"), [(as_numbers, 1.0), (Levels, "a")])
def test_missing_cells_are_named(read, cell, gap):
    with pytest.raises(ValueError, match=r"'dose' is missing .* in rows 1, 3\."):
        read(pd.Series([cell, gap, cell, gap], name="dose"))


def test_a_long_list_of_rows_is_cut_short():
    with pytest.raises(ValueError, match="is infinite in rows 0, 1, 2, 3, 4 and 95 more"):
        as_numbers(pd.Series(np.full(100, -np.inf)))


def test_the_first_level_in_the_alphabet_is_the_baseline_and_spaces_do_not_count():
    column = pd.Series(["c", "a", "b", " c "], name="g")
    levels = Levels(column)
    assert levels.names == ["g=b", "g=c"]
    assert levels.encode(column).tolist() == [[0, 1], [0, 0], [1, 0], [0, 1]]


def test_a_categorical_keeps_its_order_and_drops_unused_levels():
    column = pd.Series(pd.Categorical(["high", "low"], ["low", "mid", "high"]), name="g")
    assert Levels(column).names == ["g=high"]


def test_a_level_is_recognised_in_another_type():
    levels = Levels(pd.Series([1, 2], dtype="category"))
    assert levels.encode(pd.Series([2.0, 1.0])).tolist() == [[1], [0]]


def test_an_unseen_level_is_named_and_averaged():
    levels = Levels(pd.Series(["a", "b", "b", "c"], name="g"))
    with pytest.warns(UserWarning, match="'g' has levels not seen in training: 'z'"):
        assert levels.encode(pd.Series(["z"], name="g")).tolist() == [[0.5, 0.25]]


def test_an_identifier_column_is_refused():
    with pytest.raises(ValueError, match="'id' has 5,000 levels"):
        Levels(pd.Series([f"case{i}" for i in range(5000)], name="id"))


def test_a_few_doses_with_a_unit_are_levels():
    assert holds_levels(pd.Series(["5 mg", "10 mg", "20 mg"] * 9))
