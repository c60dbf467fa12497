import pandas as pd
import pytest

from simstudy.foreign.wide import name_methods

WIDE = "i,b_1,se_1,b_2,se_2\n1,0.1,0.2,0.3,0.2\n2,0.3,0.2,0.7,0.4\n"


@pytest.mark.parametrize(
    "flags",
    [
        "--estimate b_CC b_naïve --se se_CC se_naïve",
        "--estimate b_naïve,b_CC --se se_naïve,se_CC --compare method",
        "--estimate b_CC --se se_CC --estimate b_naïve --se se_naïve",
    ],
)
@pytest.mark.parametrize("numbered", [True, False])
def test_a_wide_table_gives_what_the_long_one_does(
    run, table, expected, assert_same, flags, numbered
):
    table = table.assign(n=table["dataset"] % 2, time=table["b"].abs() ** 0.5)
    wide = table.pivot(index=["dataset", "n"], columns="method")
    wide = wide.set_axis(["_".join(name) for name in wide], axis=1).reset_index()
    more = "--by n --truth 0.5 --metric time_CC time_naïve --reference b_naïve"
    found = run(wide if numbered else wide.drop(columns="dataset"), *f"{flags} {more}".split())
    assert_same(found, expected(table, ["n", "method"], metrics="time", reference="naïve"))


@pytest.mark.parametrize(
    ("columns", "methods"),
    [
        ("b1 b2 b11", "1 2 11"),
        ("cc.est mi.est", "cc mi"),
        ("b_0.1 b_0.25", "0.1 0.25"),
        ("mean median", "mean median"),
        ("b b_adjusted", "b b_adjusted"),
    ],
)
def test_methods_are_named_by_the_words_that_differ(columns, methods):
    sources = {"estimate": [pd.Series(name=name) for name in columns.split()]}
    assert list(name_methods(sources)) == methods.split()


@pytest.mark.parametrize("truth", [["0", "0.4"], ["2=0.4,1=0"]])
def test_columns_with_truths_of_their_own_are_estimands(run, values, truth):
    found = run(WIDE, "--estimate", "b_1", "b_2", "--truth", *truth)
    assert values(found, "bias", "estimand") == ["1", "2"]
    assert values(found, "bias") == pytest.approx([0.2, 0.1])
    assert values(found, "precision_gain") == []


def test_the_columns_may_stand_for_anything(run, values):
    found = run(WIDE, "--estimate", "b_1", "b_2", "--across", "k", "--reference", "2")
    assert values(found, "precision_gain", "k") == [1, 2]
    assert values(found, "precision_gain") == pytest.approx([300, 0])


@pytest.mark.parametrize(
    ("saved", "flags", "message"),
    [
        (WIDE, "--se se_2 se_1", "not in the order of --estimate"),
        (WIDE, "--se se_1", "--se has 1 value"),
        (WIDE, "--estimate b_1", "names a column twice"),
        (WIDE.replace("0.4", "-0.4"), "--se se_1 se_2", "row 3, column 'se_2'"),
    ],
)
def test_a_bad_wide_table_is_refused_with_the_cause(run, saved, flags, message):
    with pytest.raises(ValueError, match=message):
        run(saved, "--estimate", "b_1", "b_2", *flags.split())
