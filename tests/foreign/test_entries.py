import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.foreign.entries import numbers
from simstudy.foreign.sheet import TEXT, ResultSheet


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=5),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\N{NO-BREAK SPACE}", ",")]),
)
def test_a_number_is_read_back_exactly_however_it_is_punctuated(values, marks):
    thousands, decimal = marks
    spelled = [f"{value:,}".translate({ord(","): thousands, ord("."): decimal}) for value in values]
    column = pd.Series(spelled, dtype=TEXT)
    assert numbers(ResultSheet("in.csv", column.to_frame()), column, decimal).tolist() == values
