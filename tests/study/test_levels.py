import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import StudyError
from simstudy.study import levels

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
any_level = st.recursive(scalars, lambda inner: st.tuples(inner, inner), max_leaves=4)


def test_equal_numbers_are_one_level_and_true_is_another():
    ones = [1, 1.0, np.int8(1), np.float32(1)]
    assert {levels.identity(levels.as_level(one)) for one in ones} == {"1"}
    assert len({levels.identity(level) for level in (1, True, "1", (1,))}) == 4


@given(any_level, any_level)
def test_levels_sort_as_equal_exactly_when_they_are_the_same(a, b):
    assert (levels.rank(a) == levels.rank(b)) == (levels.identity(a) == levels.identity(b))
    assert sorted([a, b], key=levels.rank) == sorted([b, a], key=levels.rank)


@pytest.mark.parametrize("value", [float("nan"), [1, 2], np.mean, {"a": 1}])
def test_other_things_are_no_levels(value):
    with pytest.raises(StudyError, match="cannot be a level"):
        levels.as_level(value)


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ([1, 2], "int"),
        ([1, 2.5], "float"),
        ([True], "bool"),
        ([1, None], "text"),
        ([(3, 3)], "text"),
    ],
)
def test_a_factor_has_the_narrowest_kind_that_holds_its_levels(given, kind):
    assert levels.kind_of(given) == kind
