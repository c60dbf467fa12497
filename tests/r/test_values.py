"""Values cross to R and back. R itself says what has arrived."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from simstudy import r


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory, r_in_this_process):
    file = tmp_path_factory.mktemp("r") / "evaluate.R"
    file.write_text(
        "evaluate <- function(code, x = NULL, ...) eval(str2lang(code), list(x = x, ...))"
    )
    return r.function(file, "evaluate")


FRAME = pd.DataFrame(
    {
        "y": [1.5, np.nan],
        "n": pd.array([None, 3], "Int64"),
        "ok": pd.array([True, None], "boolean"),
        "arm": pd.Categorical(["é", None], ["z", "é"]),
        "dose": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        "note": ["a", None],
    }
)
FRAME_IN_R = """data.frame(y = c(1.5, NA), n = c(NA, 3L), ok = c(TRUE, NA),
    arm = factor(c("é", NA), c("z", "é")), dose = ordered(c("low", "high"), c("low", "high")),
    note = c("a", NA))"""


@pytest.mark.parametrize(
    ("value", "in_r"),
    [
        (None, "NULL"),
        (50_000, "50000"),
        (np.True_, "TRUE"),
        (np.nan, "NA_real_"),
        ("NA", "'NA'"),
        (np.array([1, 2]), "1:2"),
        (np.array([1, -(2**31)]), "c(1, -2^31)"),
        (np.array([1, np.nan, np.inf], np.float32), "c(1, NA, Inf)"),
        (np.arange(6.0).reshape(2, 3), "rbind(c(0, 1, 2), c(3, 4, 5))"),
        (np.ma.array([1, 2], mask=[0, 1]), "c(1, NA)"),
        (np.array([1j]), "1i"),
        ((1, 2.5, None), "c(1, 2.5, NA)"),
        (["a", None], "c('a', NA)"),
        ([1, "a", np.zeros(2)], "list(1, 'a', c(0, 0))"),
        ({"a": {"b": None}, "c": False}, "list(a = list(b = NULL), c = FALSE)"),
        (pd.Series([1.0, 2.0], ["a", "b"]), "c(a = 1, b = 2)"),
        (pd.Series([1.0, 2.0], [7, 3]), "c(1, 2)"),
        (pd.Series(pd.to_datetime(["2020-01-02", None])), "as.POSIXct(c('2020-01-02', NA), 'UTC')"),
        (FRAME, FRAME_IN_R),
        (pd.DataFrame({"a": [1.0]}, ["p"]), "data.frame(a = 1, row.names = 'p')"),
    ],
)
def test_what_r_receives(evaluate, value, in_r):
    assert evaluate(f"identical(x, {in_r})", value) is True, evaluate("deparse(x)", value)


@pytest.mark.parametrize(
    ("in_r", "value"),
    [
        ("NA", np.nan),
        ("NA_character_", None),
        ("3L", 3),
        ("c(x = 2)", 2.0),
        ("factor('a', c('b', 'a'))", "a"),
        ("logLik(lm(c(-1, 1) ~ 1))", -np.log(2 * np.pi) - 1),
        ("c(1L, NA)", np.array([1, np.nan])),
        ("c(TRUE, FALSE)", np.array([True, False])),
        ("structure(c(1, 2), conf.level = 0.9)", np.array([1.0, 2.0])),
        ("matrix(1:6, 2)", np.array([[1, 3, 5], [2, 4, 6]])),
        ("numeric()", np.array([])),
        ("list(1, list(a.b = 'c', d = NULL))", [1.0, {"a.b": "c", "d": None}]),
        ("iconv('é', 'UTF-8', 'latin1')", "é"),
    ],
)
def test_what_python_receives(evaluate, in_r, value):
    found = evaluate(f"list(value = {in_r})")["value"]
    assert type(found) is type(value) or isinstance(value, np.float64)
    if isinstance(value, np.float64):
        assert found == pytest.approx(value)
    else:
        np.testing.assert_equal(found, value)


def test_tables_and_named_vectors_come_back(evaluate):
    found = evaluate(
        f"list(frame = {FRAME_IN_R}, named = c(a = 1, b = NA), counts = table(c(2, 2, 5)))"
    )
    pd.testing.assert_frame_equal(found["frame"], FRAME)
    pd.testing.assert_series_equal(found["named"], pd.Series([1, np.nan], ["a", "b"]))
    assert found["counts"].to_dict() == {"2": 2, "5": 1}
    with np.errstate(all="raise"):
        assert np.isnan(evaluate("c(NA, 1)") + 1)[0]


def test_outputs_get_names_that_python_can_take(evaluate):
    assert evaluate("c(p.value = 0.5, lambda = 2)") == {"p_value": 0.5, "lambda_": 2}
    assert evaluate("c(estimate = 1)") == {"estimate": 1}
    assert evaluate("quantile(1:3, 0.5)") == 2
    assert evaluate("estimate - truth", estimate={"a": 3, "b": 2}, truth=1) == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    "in_r",
    [
        "model.matrix(~ speed, cars)[, ]",
        "ts(1:5, frequency = 4)",
        "sum",
        "list(1, a = 2)",
        "quote(a + b)",
        "data.frame(a = I(diag(2)))",
        "addNA(factor(c(1, NA)))",
        "matrix(1:4, 2, dimnames = list(NULL, c('a', 'b')))",
    ],
)
def test_what_python_cannot_hold_survives_being_copied(evaluate, in_r):
    held = evaluate(f"list(value = {in_r})")["value"]
    held = pickle.loads(pickle.dumps(copy.deepcopy(held)))
    assert evaluate(f"identical(x$inner, {in_r})", {"inner": held})


def test_a_fitted_model_is_passed_on(evaluate):
    fit = evaluate("lm(dist ~ speed, cars)")
    assert fit.kind == "lm"
    assert evaluate("coef(x)[['speed']]", fit) == pytest.approx(3.932409, abs=1e-6)


@given(arrays.arrays(st.sampled_from([float, np.int32, bool]), arrays.array_shapes(min_side=2)))
def test_arrays_return_as_they_left(evaluate, array):
    np.testing.assert_array_equal(evaluate("x", array), array)


def test_a_value_without_a_counterpart_is_named(evaluate):
    with pytest.raises(TypeError, match=r"'x' cannot be passed to R: .* set"):
        evaluate("x", {1})
