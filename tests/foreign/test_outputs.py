import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import summarize

FLAGS = ["--estimate", "b", "--se", "se", "--truth", "0.5", "--by", "method"]


@pytest.mark.parametrize("gap", ["", "NA", ".", "#DIV/0!", "Inf", "nan"])
def test_a_gap_is_a_failed_run(run, table, expected, assert_same, gap):
    saved = table.astype({"b": str})
    saved.loc[3, "b"], table.loc[3, "b"] = gap, np.nan
    found = run(saved, *FLAGS)
    assert_same(found, expected(table))
    assert set(found.query("method == 'naïve' and measure == 'bias'")["n_failed"]) == {1}


def test_every_output_and_option_reaches_the_summary(run, table, expected, assert_same, capsys):
    table = table.assign(n=[20, 20, 100, 100] * 10, truth=table["dataset"], se_df=4, loss=2.0)
    flags = ["--estimate", "b", "--se", "se", "--df", "se_df", "--truth", "truth"]
    flags += ["--by", "n", "method", "--metric", "loss", "--reference", "naïve"]
    found = run(table, *flags, "--level", "0.5", "--null", "900", out="new/out.csv")
    options = {"metrics": "loss", "reference": "naïve", "level": 0.5, "null": 900}
    assert_same(found, expected(table, ["n", "method"], **options))
    assert "bias_eliminated_coverage" in capsys.readouterr().out


def test_limits_and_p_values(run):
    saved = "lo,hi,p\n0,1,<0.001\n1,2,0.2\n-1,3,0.5\n0,2,0.9\n"
    found = run(saved, "--lower", "lo", "--upper", "hi", "--p-value", "p", "--truth", "0.5")
    assert found.set_index("measure")["value"][["coverage", "power"]].tolist() == [0.75, 0.25]


def test_a_study_of_ours_needs_only_its_grouping_columns(run, table, assert_same):
    runs = table.rename(columns={"b": "estimate", "dataset": "replicate"})
    runs = pd.concat([runs.assign(start=0), runs.assign(start=1, estimate=0.0)])
    runs = runs.assign(truth=1.0, run_status="ok", trim=[None, 0.1] * 40)
    wanted = summarize(runs, ["method", "trim"], compare=["method", "trim"])
    assert_same(run(runs.to_parquet(index=False), "--by", "method,trim"), wanted)


def test_a_column_called_estimand_is_the_estimand(run, table, expected, assert_same):
    both = pd.concat([table.assign(estimand="x", b=0), table.assign(estimand="y")])
    assert_same(run(both, *FLAGS, "estimand").query("estimand == 'y'"), expected(table))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--reference", "cc"], "Did you mean 'CC'"),
        (["--level", "95"], "between 0 and 1"),
        (["--variance", "se"], "--se or --variance, not both"),
        (["--df", "0"], "above 0"),
        (["--truth", "0.7"], "--truth has 2 value"),
        (["--estimate", "se"], "--se has 1 value.*--estimate has 2"),
        (["--across", "model"], "for a wide table"),
        (["--table", "one"], "for Excel and R files"),
        (["--lower", "se", "--upper", "b"], "above the upper limit"),
        (["--p-value", "b"], "not a p-value"),
    ],
)
def test_bad_flags_are_refused_with_the_cause(run, table, flags, message):
    with pytest.raises(ValueError, match=message):
        run(table, *FLAGS, *flags)


LONG = "par,b,var\nx,1.1,0.04\nx,1.3,0.04\ny,2.1,0.09\ny,2.5,0.09\n"
BY_PAR = ["--estimate", "b", "--by", "par"]


def test_a_variance_stands_for_a_standard_error(run, values):
    assert values(run(LONG, *BY_PAR, "--variance", "var"), "model_se") == pytest.approx([0.2, 0.3])
    with pytest.raises(ValueError, match=r"row 2, column 'var'.*negative variance"):
        run(LONG.replace("0.04", "-0.04"), *BY_PAR, "--variance", "var")


@pytest.mark.parametrize(("df", "coverage"), [("5", 0.5), ("4", 1), ("inf", 0)])
def test_degrees_of_freedom_may_be_one_number(run, values, df, coverage):
    """The 97.5% points of t are 2.571 on 5 degrees of freedom and 2.776 on 4."""
    found = run("estimate,se\n2.5,1\n2.7,1\n", "--df", df, "--truth", "0")
    assert values(found, "coverage") == [coverage]


@pytest.mark.parametrize("typed", [["x=1,y=2"], ["y=2", "x=1"], ["x=1", "--truth", "y = 2"]])
def test_each_estimand_has_its_truth_and_is_no_rival_of_another(run, values, typed):
    found = run(LONG, *BY_PAR, "--truth", *typed)
    assert values(found, "bias") == pytest.approx([0.2, 0.3])
    assert values(found, "precision_gain") == []


@pytest.mark.parametrize(("x", "y"), [("1", "2.5"), ("beta[1,2]", "t=3")])
def test_a_truth_may_be_named_by_any_level(run, values, x, y):
    saved = LONG.replace("x", f'"{x}"').replace("y", y)
    found = run(saved, *BY_PAR, "--truth", f"{x}=1,{y}=2")
    assert values(found, "bias") == pytest.approx([0.2, 0.3])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("x=1", "no value for 'y' of column 'par'"),
        ("x=1,z=2", "no --by column has all"),
        ("x=1,y=2,x=3", "'x' two values"),
        ("x=1,y=two", "not LEVEL=NUMBER"),
        ("0,5", "decimals with a point"),
        ("nan", "finite"),
    ],
)
def test_a_doubtful_truth_is_refused(run, typed, message):
    with pytest.raises(ValueError, match=message):
        run(LONG, *BY_PAR, "--truth", typed)


@pytest.mark.parametrize("flags", [[], ["--estimate", "estimate"], ["--truth", "truth"]])
def test_the_truth_may_be_a_factor(run, values, flags):
    found = run("truth,estimate\n0,0\n0,0.2\n1,1\n1,1.4\n", "--by", "truth", *flags)
    assert values(found, "bias", "truth") == [0, 1]
    assert values(found, "bias") == pytest.approx([0.1, 0.2])
    assert values(found, "precision_gain") == []


def test_a_factor_called_truth_must_be_the_truth(run):
    with pytest.raises(ValueError, match="not the true value"):
        run("truth,estimate\n0,0\n1,1\n", "--by", "truth", "--truth", "3")


def test_each_measure_uses_every_row_that_has_what_it_needs(run, values):
    found = run("estimate,se,truth\n1,1,0\n3,NA,0\nNA,2,0\n5,2,NA\n")
    assert values(found, "bias") == [2]
    assert values(found, "model_se") == pytest.approx([3**0.5])
    lost = [values(found, name, "n_failed") for name in ("bias", "model_se", "coverage")]
    assert lost == [[2], [1], [3]]


def test_a_method_that_always_failed_is_lost_though_it_has_degrees_of_freedom(run, values):
    saved = "method,estimate,se\na,1,1\na,2,1\nb,NA,NA\nb,NA,NA\n"
    found = run(saved, "--by", "method", "--df", "5", "--truth", "0")
    assert values(found, "bias", "n_failed") == [0, 2]


@pytest.mark.parametrize(
    ("flags", "coverage"),
    [("--lower lo --upper hi", 0.5), ("--lower lo", 0.75), ("--upper hi", 0.75)],
)
def test_limits_may_be_infinite_and_one_alone_is_one_sided(run, values, flags, coverage):
    found = run("lo,hi\n0,Inf\n-Inf,Inf\n2,Inf\n-Inf,0.5\n", *flags.split(), "--truth", "1")
    assert values(found, "coverage") == [coverage]
    assert values(found, "coverage", "n_failed") == [0]


def test_an_estimand_that_some_data_sets_lack_is_lost_there(run, values):
    found = run("rep,estimand,estimate\n1,x,1\n1,y,1\n2,x,2\n3,x,4\n3,y,5\n", "--by", "estimand")
    assert values(found, "empirical_se", "n_failed") == [0, 1]


def test_an_absurd_row_is_named_by_its_row_in_the_file(run, table, values, capsys):
    table.loc[7, "se"] = 1e9
    found = run("Results\n\n" + table.to_csv(index=False), *FLAGS)
    assert "row 11" in values(found, "model_se", "caution")[1]
    assert "row 11" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_csv])
def test_a_study_s_partial_runs_count_and_its_excluded_runs_do_not(run, values, save):
    runs = pd.DataFrame(
        {
            "replicate": range(5),
            "estimate": [1, 2, 6, 100, np.nan],
            "se": [1, 1, np.nan, 50, np.nan],
            "run_status": ["ok", "ok", "partial", "ok", "error"],
            "run_excluded": [False, False, False, True, False],
        }
    )
    found = run(save(runs), "--truth", "0").set_index("measure")
    columns = ["value", "n_ok", "n_failed", "n_excluded"]
    assert found.loc[["bias", "model_se"], columns].values.tolist() == [[3, 3, 1, 1], [1, 2, 2, 1]]
