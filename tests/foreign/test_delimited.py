import gzip
import io

import numpy as np
import pandas as pd
import pytest

FLAGS = ["--estimate", "b", "--se", "se", "--truth", "0.5", "--by", "method"]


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
    "colour codes": lambda t: text(t).replace("CC", "\x1b[32mCC\x1b[0m", 12),
    "capitals": lambda t: text(t.rename(columns={"b": "B", "se": "SE", "dataset": "DATASET"})),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_summary(run, table, expected, assert_same, form):
    assert_same(run(SAVED[form](table), *FLAGS), expected(table))


def test_gzip(run, table, expected, assert_same):
    assert_same(run(gzip.compress(text(table).encode()), *FLAGS, name="a.csv.gz"), expected(table))


@pytest.mark.parametrize("name", ['<b>&"λ', "Муве", "咀插", "é", "β²±µ", "NA", "None", "007"])
def test_a_label_is_kept(run, table, name):
    assert name in run(table.replace({"method": {"naïve": name}}), *FLAGS)["method"].tolist()


def test_another_encoding_can_be_named(run, table):
    saved = text(table).replace("naïve", "Муве").encode("cp1251")
    assert "Муве" in run(saved, *FLAGS, "--encoding", "cp1251")["method"].tolist()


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
        ('b,se,method\n1,1,A\n2,1,"A\n3,1,A\n', "not a regular table"),
        ("method,b,se\n,1,1\n,2,1\n", "column 'method' is empty"),
        ("method,b,se\nA,1,-999\n", "negative standard error"),
        ("method,b,se\nA,1,1\n,2,1\n", "row 3.*names no method"),
        ("method,b,se\nCC,1,1\nCC,2,1\ncc,3,1\nCC,4,1\n", "row 4.*slip for 'CC'"),
        ("rep,method,b,se\n1,A,1,1\n1,A,2,1\n", "row 3.*add a --by column"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(run, saved, message):
    with pytest.raises(ValueError, match=message):
        run(saved, *FLAGS)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_a_file_from_numpys_savetxt_is_read_like_any_other(run, table, delimiter):
    text, flags = io.StringIO(), ["--estimate", "b", "--se", "se", "--truth", "-1e-3"]
    np.savetxt(text, table[["b", "se"]], header=f"b{delimiter}se", delimiter=delimiter)
    pd.testing.assert_frame_equal(run(text.getvalue(), *flags), run(table[["b", "se"]], *flags))


def test_a_header_with_more_words_than_the_rows_is_refused(run):
    with pytest.raises(ValueError, match="header has 3 words"):
        run("run b se\n0.1 1\n0.2 2\n", "--estimate", "b")
