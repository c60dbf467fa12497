import argparse
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import summarize
from simstudy.cli import summarize as command

FLAGS = ["--estimate", "b", "--se", "se", "--truth", "0.5", "--by", "method"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"method": ["CC", "naïve"] * 20, "dataset": np.repeat(range(1, 21), 2)})
    shared = np.repeat(rng.normal(0, 1500, 20), 2)
    return frame.assign(b=(shared + rng.normal(0, 300, 40)).round(2), se=1500.25)


@pytest.fixture
def run(tmp_path):
    """Summarize a frame or a file's content, and return what --out wrote."""

    def run(content, *flags, name="in.csv", out="out.parquet"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        args = parser.parse_args([str(tmp_path / name), *flags, "--out", str(tmp_path / out)])
        assert command.main(args) == 0
        return (pd.read_csv if out.endswith("csv") else pd.read_parquet)(tmp_path / out)

    return run


def expected(table, by="method", **options):
    runs = table.rename(columns={"b": "estimate", "dataset": "replicate"})
    return summarize(runs if "truth" in runs else runs.assign(truth=0.5), by, **options)


def assert_same(found, wanted):
    assert found.columns.tolist() == wanted.columns.tolist()
    assert found["method"].tolist() == wanted["method"].tolist()
    assert found["measure"].tolist() == wanted["measure"].tolist()
    numbers = ["value", "mcse", "n_ok", "n_failed"]
    np.testing.assert_allclose(found[numbers], wanted[numbers], rtol=1e-12)


def text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


SAVED = {
    "plain": text,
    "parquet": lambda t: t.to_parquet(),
    "parquet with an index": lambda t: t.set_index(["method", "dataset"]).to_parquet(),
    "Excel UTF-8": lambda t: text(t).replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel in Europe": lambda t: text(t, sep=";", decimal=",").encode("cp1252"),
    "Excel Unicode text": lambda t: text(t, sep="\t").encode("utf-16"),
    "old Mac": lambda t: text(t).replace("\n", "\r"),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "thousands": lambda t: text(t.assign(b=t["b"].map("{:,.2f}".format))),
    "minus sign": lambda t: text(t).replace("-", "\N{MINUS SIGN}"),
    "aligned": lambda t: t.to_string(index=False),
    "R write.csv": lambda t: t.to_csv(quoting=2),
    "R write.table": lambda t: t.rename(str).to_csv(sep=" ", quoting=2, index_label=False),
    "title": lambda t: "sep=,\nResults: b and se by method\n\n" + text(t),
    "remarks": lambda t: "# seed 1\n" + text(t) + "\nSource: the cluster\n",
    "totals": lambda t: text(t) + "Total,420,12.5,60010\n",
    "joined files": lambda t: text(t[:10]) + "\n" + text(t[10:]) + ",,,\n",
    "trailing separator": lambda t: text(t).replace("\n", ",\n").replace("se,\n", "se\n"),
    "spaces": lambda t: text(t).replace(",", " , "),
    "decomposed accents": lambda t: text(t).replace("ï", "i\N{COMBINING DIAERESIS}", 3),
    "capitals": lambda t: text(t.rename(columns={"b": "B", "se": "SE", "dataset": "DATASET"})),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_summary(run, table, form):
    assert_same(run(SAVED[form](table), *FLAGS), expected(table))


def test_gzip(run, table):
    assert_same(run(gzip.compress(text(table).encode()), *FLAGS, name="a.csv.gz"), expected(table))


@pytest.mark.parametrize("name", ['<b>&"λ', "Муве", "咀插", "é", "β²±µ", "NA", "None", "007"])
def test_a_label_is_kept(run, table, name):
    assert name in run(table.replace({"method": {"naïve": name}}), *FLAGS)["method"].tolist()


def test_another_encoding_can_be_named(run, table):
    saved = text(table).replace("naïve", "Муве").encode("cp1251")
    assert "Муве" in run(saved, *FLAGS, "--encoding", "cp1251")["method"].tolist()


@pytest.mark.parametrize("gap", ["", "NA", ".", "#DIV/0!", "Inf", "nan"])
def test_a_gap_is_a_failed_run(run, table, gap):
    saved = table.astype({"b": str})
    saved.loc[3, "b"], table.loc[3, "b"] = gap, np.nan
    found = run(saved, *FLAGS)
    assert_same(found, expected(table))
    assert set(found.query("method == 'naïve'")["n_failed"]) == {1}


def test_every_output_and_option_reaches_the_summary(run, table, capsys):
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
    assert found.set_index("measure")["value"].to_dict() == {"coverage": 0.75, "power": 0.25}


def test_a_study_of_ours_needs_only_its_grouping_columns(run, table):
    runs = table.rename(columns={"b": "estimate", "dataset": "replicate"})
    runs = pd.concat([runs.assign(start=0), runs.assign(start=1, estimate=0.0)])
    runs = runs.assign(truth=1.0, run_status="ok", trim=[None, 0.1] * 40)
    wanted = summarize(runs, ["method", "trim"], compare=["method", "trim"])
    assert_same(run(runs.to_parquet(index=False), "--by", "method,trim"), wanted)


def test_a_column_called_estimand_is_the_estimand(run, table):
    both = pd.concat([table.assign(estimand="x", b=0), table.assign(estimand="y")])
    assert_same(run(both, *FLAGS, "estimand").query("estimand == 'y'"), expected(table))


@pytest.mark.parametrize("name", ["dataset", "which"])
def test_the_replicate_is_found_by_name_or_by_content(run, table, name, capsys):
    table = table.drop(5)
    shuffled = table.sample(frac=1, random_state=0).rename(columns={"dataset": name})
    assert_same(run(shuffled, *FLAGS), expected(table))
    assert f"paired by the column {name!r}" in capsys.readouterr().err


def test_without_a_replicate_rows_are_paired_in_order(run, table, capsys):
    assert_same(run(table.drop(columns="dataset"), *FLAGS), expected(table))
    assert "order of their rows" in capsys.readouterr().err


@pytest.mark.parametrize("change", [lambda t: t.drop(5), lambda t: t.sort_values("b")])
def test_rows_out_of_step_are_not_paired(run, table, change, capsys):
    assert "precision_gain" not in set(run(change(table).drop(columns="dataset"), *FLAGS).measure)
    assert "not compared" in capsys.readouterr().err


def test_unpaired_pools_rows_that_share_a_replicate(run, table):
    assert set(run(pd.concat([table, table]), *FLAGS, "--unpaired")["n_ok"]) == {40}


def test_a_numeric_reference_in_a_column_of_any_name(run, table):
    table = table.assign(trim=[0.1, 0.2] * 20, n=5)
    found = run(table, *FLAGS[:-1], "n", "trim", "--reference", "0.20")
    assert found.query("measure == 'precision_gain' and value == 0")["trim"].tolist() == [0.2]


def test_a_doubtful_decimal_mark_can_be_named(run):
    found = run("b;x\n1.234;a\n2.000;b\n", "--metric", "b", "--decimal", ",")
    assert found["value"].tolist() == [1617]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        ("method,b,se\n", "no rows"),
        ("method,b,SEs\nA,1,1\n", "Did you mean 'SEs'"),
        ("method,b,b,se\nA,1,2,1\n", "several columns named 'b'"),
        ("Title\nmethod,b,se\nA,1,1\n\nA,about 2,1\n", "row 5, column 'b': 'about 2'"),
        ("method,b,se\nA,1,1\nB,0,5,1\n", "row 3.*beyond the 3 columns"),
        ("method,b,se\nA,0,5,1\nB,0,7,1\n", "row 2.*beyond the 3 columns"),
        ("Title\nmethod,b,se\nA,1,1\nA,0,5,1,5\n", "line 4"),
        ("method;b;se\nA;1,234;1\n", "--decimal"),
        ("method;b;se\nA;0,5;1\nA;0,6;1\nA;0.5;1\n", "row 4.*decimal mark ','"),
        ("method,b,se\nA,1,-999\n", "negative standard error"),
        ("method,b,se\nA,1,1\n,2,1\n", "row 3.*names no method"),
        ("method,b,se\nCC,1,1\nCC,2,1\ncc,3,1\nCC,4,1\n", "row 4.*slip for 'CC'"),
        ("rep,method,b,se\n1,A,1,1\n1,A,2,1\n", "row 3.*add a --by column"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(run, saved, message):
    with pytest.raises(ValueError, match=message):
        run(saved, *FLAGS)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--reference", "cc"], "Did you mean 'CC'"),
        (["--level", "95"], "between 0 and 1"),
        (["--lower", "b"], "go together"),
        (["--lower", "se", "--upper", "b"], "above the upper limit"),
        (["--p-value", "b"], "not a p-value"),
    ],
)
def test_bad_flags_are_refused_with_the_cause(run, table, flags, message):
    with pytest.raises(ValueError, match=message):
        run(table, *FLAGS, *flags)


@pytest.mark.parametrize("out", ["in.csv", "link.csv"])
def test_the_input_is_never_overwritten(run, table, tmp_path, out):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(ValueError, match="overwrite the input"):
        run(text(table), *FLAGS, out=out)
    assert (tmp_path / "in.csv").read_text("utf-8") == text(table)


def test_labels_are_not_formulas_in_a_spreadsheet(run, table):
    table = table.replace({"method": {"CC": "=1+1", "naïve": "@λ"}}).assign(**{"+n": -1})
    found = run(table, *FLAGS, "+n", out="out.csv")
    assert set(found["method"]) == {"'=1+1", "'@λ"}
    assert set(found["'+n"]) == {-1}


def test_the_arguments_need_no_heavy_import():
    check = "import sys, simstudy.cli.summarize; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_a_file_from_numpys_savetxt_is_read_like_any_other(run, table, delimiter):
    text, flags = io.StringIO(), ["--estimate", "b", "--se", "se", "--truth", "-1e-3"]
    np.savetxt(text, table[["b", "se"]], header=f"b{delimiter}se", delimiter=delimiter)
    pd.testing.assert_frame_equal(run(text.getvalue(), *flags), run(table[["b", "se"]], *flags))


def test_a_header_with_more_words_than_the_rows_is_refused(run):
    with pytest.raises(ValueError, match="header has 3 words"):
        run("run b se\n0.1 1\n0.2 2\n", "--estimate", "b")
