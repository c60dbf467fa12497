import numpy as np
import pandas as pd
import pytest

FLAGS = ["--estimate", "b", "--se", "se", "--truth", "0.5", "--by", "method"]


@pytest.mark.parametrize("name", ["dataset", "which"])
def test_the_replicate_is_found_by_name_or_by_content(
    run, table, expected, assert_same, name, capsys
):
    table = table.drop(5)
    shuffled = table.sample(frac=1, random_state=0).rename(columns={"dataset": name})
    assert_same(run(shuffled, *FLAGS), expected(table))
    assert f"paired by the column {name!r}" in capsys.readouterr().err


def test_without_a_replicate_rows_are_paired_in_order(run, table, expected, assert_same, capsys):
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


def design(*cells):
    """Twenty data sets for each (method, level of k, spread)."""
    shared = np.random.default_rng(0).normal(size=20)
    return pd.concat(
        pd.DataFrame({"rep": range(20), "method": method, "k": k, "b": spread * shared})
        for method, k, spread in cells
    )


@pytest.mark.parametrize(
    ("cells", "gains"),
    [
        ([("cc", 0, 2), ("mi", 5, 1), ("mi", 10, 0.5)], [0, 300, 1500]),
        ([("cc", 0, 2), ("full", 0, 1), ("mi", 5, 0.5)], [0, 300, 1500]),
        ([("cc", None, 2), ("mi", 5, 1)], [0, 300]),
    ],
)
def test_a_factor_that_the_methods_do_not_share_is_theirs(run, values, cells, gains):
    found = run(design(*cells), "--estimate", "b", "--by", "method", "k", "--reference", "cc")
    assert values(found, "precision_gain") == pytest.approx(gains)


@pytest.mark.parametrize(
    "cells",
    [
        [("cc", 50, 2), ("mi", 50, 1), ("mi", 99, 0.5)],
        [("cc", 1, 2), ("mi", 1, 1), ("x", 2, 1), ("y", 2, 3)],
    ],
)
def test_scenarios_are_never_compared_and_a_lone_cell_is_noted(run, values, cells, capsys):
    found = run(design(*cells), "--estimate", "b", "--by", "method", "k", "--reference", "cc")
    assert values(found.dropna(subset="value"), "precision_gain") == pytest.approx([0, 300])
    assert "compared with nothing" in capsys.readouterr().err


def test_several_columns_may_identify_the_data_set(run, table, expected, assert_same):
    split = table.assign(job=table["dataset"] // 5, i=table["dataset"] % 5).drop(columns="dataset")
    shuffled = split.sample(frac=1, random_state=0)
    assert_same(run(shuffled, *FLAGS, "--replicate", "job", "i"), expected(table))
