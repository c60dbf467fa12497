import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simstudy.models import NetRegressor
from simstudy.models.columns import as_numbers, holds_levels

STAMPS = pd.Series(pd.date_range("2020-01-01", periods=40, freq="9D"), name="day")
DAYS = 18262.0 + 9 * np.arange(40)  # 2020 began 50 years and 12 leap days after 1970
FORMS = {
    "timestamps": STAMPS,
    "seconds": STAMPS.dt.as_unit("s"),
    "zoned": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "dates": STAMPS.dt.date,
    "arrow dates": STAMPS.dt.date.astype("date32[pyarrow]"),
    "arrow timestamps": STAMPS.astype("timestamp[us][pyarrow]"),
    "periods": STAMPS.dt.to_period("D"),
    "text dtype": STAMPS.astype(str).astype("string"),
    "text and dates": STAMPS.dt.date.where(STAMPS.index % 2 == 0, STAMPS.astype(str)),
    **{
        form: STAMPS.dt.strftime(form)
        for form in (
            "%Y-%m-%d",
            " %Y/%m/%d ",
            "%Y-%m-%d 00:00",
            "%Y-%m-%dT00:00:00.000Z",
            "%Y-%m-%dT02:00:00+02:00",
            "%d %b %Y",
            "%d%b%Y",
            "%d-%b-%Y",
            "%B %d, %Y",
        )
    },
}


@pytest.mark.parametrize("column", FORMS.values(), ids=FORMS)
def test_every_form_of_a_date_is_the_same_number_of_days(column):
    assert not holds_levels(column)
    assert as_numbers(column).tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["1970-01", "1970-03"], [0, 59]),
        (["1970Q1", "1970-Q2"], [0, 90]),
        (["Jan 1970", "March 1970"], [0, 59]),
        (["1970-01-01T01:00+01:00", "1970-01-01T14:00+02:00"], [0, 0.5]),
        ([dt.time(6), dt.time(18)], [0.25, 0.75]),
        (["06:00", "18:00:00"], [0.25, 0.75]),
        ([dt.timedelta(hours=36), np.timedelta64(2, "D")], [1.5, 2]),
    ],
)
def test_months_quarters_offsets_times_and_durations(cells, days):
    assert as_numbers(pd.Series(cells, dtype=object)).tolist() == days


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.dates(dt.date(1000, 1, 1)))
def test_any_date_counts_as_pythons_calendar_does(date):
    for cell in date, date.isoformat():
        assert as_numbers(pd.Series([cell])) == [(date - dt.date(1970, 1, 1)).days]


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["01/02/2020", "03/02/2020"], "'01/02/2020', '03/02/2020' in rows 0, 1"),
        (["01-Feb-20"], "'01-Feb-20' in row 0"),
        (["2020-01-31", "2020-02-31"], "'2020-02-31' in row 1"),
        (["2020-01-31", "unknown", "2020-03-01"], "'unknown' in row 1"),
        ([dt.date(2020, 1, 1), 7], "7 in row 1"),
    ],
)
def test_an_unclear_or_impossible_date_is_named(cells, named):
    column = pd.Series(cells, name="day")
    assert not holds_levels(column)
    with pytest.raises(ValueError, match=f"'day' should hold dates .* {named}.*pd.to_datetime"):
        as_numbers(column)


@pytest.mark.parametrize(
    "column",
    [STAMPS.astype("category"), pd.Series(["May", "June"]), pd.Series(["1:10", "1:20", "1:40"])],
)
def test_declared_dates_and_lookalikes_are_levels(column):
    assert holds_levels(column)


@pytest.mark.parametrize("trained", ["dates", "%Y-%m-%d", "seconds"])
@pytest.mark.parametrize("wrap", [pd.DataFrame, lambda column: column.to_numpy()[:, None]])
def test_a_model_trained_on_one_form_predicts_from_any(trained, wrap):
    model = NetRegressor(0).fit(wrap(FORMS[trained][::2]), DAYS[::2])
    for form in "timestamps", "dates", "%d %b %Y":
        assert_allclose(model.predict(wrap(FORMS[form][1::2])), DAYS[1::2])
