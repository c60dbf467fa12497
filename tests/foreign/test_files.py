import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FLAGS = ["--estimate", "b", "--se", "se", "--truth", "0.5", "--by", "method"]
R_FLAGS = ["--estimate", "b", "--truth", "0", "--by", "method"]
DATA = Path(__file__).parent / "data"


def stata(frame, **options):
    file = io.BytesIO()
    frame.to_stata(file, write_index=False, version=118, **options)
    return file.getvalue()


def workbook(sheets, **options):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, **{"index": False} | options)
    return file.getvalue()


def test_stata(run, table, expected, assert_same):
    table.loc[3, "b"] = np.nan
    assert_same(run(stata(table), *FLAGS, name="in.DTA"), expected(table))


def test_stata_s_value_labels_name_levels_in_their_order_and_leave_results_alone(run, values):
    frame = pd.DataFrame({"method": [1, 2, 3] * 2, "b": range(6), "true": 1, "p": np.float32(0.1)})
    labels = {"method": {1: "Weibull", 2: "Cox"}, "true": {1: "Alternative"}}
    flags = ["--estimate", "b", "--truth", "true", "--by", "method", "p"]
    found = run(stata(frame, value_labels=labels), *flags, name="in.dta")
    assert values(found, "bias", "method") == ["Weibull", "Cox", "3"]
    assert values(found, "bias") == [0.5, 1.5, 2.5]
    assert set(found["p"]) == {0.1}


@pytest.mark.parametrize(
    ("name", "flags"),
    [("tibble.rds", []), ("workspace.rda", []), ("list.rds", ["--table", "main"])],
)
def test_r_data_frames(run, values, name, flags):
    found = run((DATA / name).read_bytes(), *R_FLAGS, "--metric", "ok", *flags, name=name)
    assert values(found, "bias", "method") == ["naïve", "MI"]
    assert values(found, "bias") == [2, 4]
    assert values(found, "bias", "n_failed") == [0, 1]
    assert values(found, "ok") == pytest.approx([2 / 3, 1])


@pytest.mark.parametrize("name", ["matrix.rds", "replicated.rds"])
def test_an_r_matrix_with_a_row_or_a_column_for_each_data_set(run, values, name):
    flags = ["--estimate", "b_1", "b_2", "--truth", "0"]
    assert values(run((DATA / name).read_bytes(), *flags, name="m.rds"), "bias") == [2, 4]


def test_no_table_is_chosen_from_two_that_fit(run, table):
    with pytest.raises(ValueError, match=r"'pilot', 'main'\. Choose one with --table"):
        run((DATA / "list.rds").read_bytes(), *R_FLAGS, name="in.rds")
    with pytest.raises(ValueError, match=r"'n = 10', 'n = 20'\. Choose one with --table"):
        run(workbook({"n = 10": table, "n = 20": table}), *FLAGS, name="in.xlsx")


WORKBOOKS = {
    "plain": lambda t: workbook({"runs": t}),
    "among notes": lambda t: workbook({"notes": t[["b"]], "runs": t, "empty": pd.DataFrame()}),
    "away from the corner": lambda t: workbook({"runs": t}, startrow=3, startcol=2),
    "merged cells": lambda t: workbook(
        {"runs": t.set_index(["method", "dataset"]).sort_index()}, index=True
    ),
    "numbers as text": lambda t: workbook(
        {"runs": t.assign(b=t["b"].astype(str).str.replace(".", ",", regex=False))}
    ),
    "totals": lambda t: workbook(
        {"runs": pd.concat([t, t[:1].assign(method="Total")])}, startcol=1
    ),
}


@pytest.mark.parametrize("form", WORKBOOKS)
def test_a_workbook_as_people_save_it_gives_the_same_summary(
    run, table, expected, assert_same, form
):
    table["se"] = 900.125
    assert_same(run(WORKBOOKS[form](table), *FLAGS, name="in.xlsx"), expected(table))


def test_a_wrong_cell_is_named_by_the_row_that_excel_shows(run, table):
    saved = table.astype({"b": object})
    saved.loc[2, "b"] = "about 2"
    with pytest.raises(ValueError, match=r"\(sheet runs\), row 7, column 'b': 'about 2'"):
        run(workbook({"notes": table[["b"]], "runs": saved}, startrow=3), *FLAGS, name="in.xlsx")


@pytest.mark.parametrize("name", ["in.dta", "in.rds", "in.rda", "in.xlsx", "in.parquet", "in.gz"])
def test_a_damaged_file_is_named(run, name):
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        run(b"PAR1 or not" if "parquet" in name else b"method,b,se\n", *FLAGS, name=name)
