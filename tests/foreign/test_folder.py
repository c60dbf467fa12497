import json

import pandas as pd
import pytest

from simstudy.foreign.folder import write_folder
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.results import summarize_file
from simstudy.report import figure_names


@pytest.fixture
def stored(tmp_path):
    def stored(frame, truth="0", **options):
        request = SummaryRequest(
            tmp_path / "in.csv", {"estimate": ["b"], "truth": [truth]}, **options
        )
        frame.to_csv(request.file, index=False)
        found = summarize_file(request)
        write_folder(found, request, tmp_path)
        summary = pd.read_parquet(tmp_path / "summary.parquet")
        assert sorted(summary["value"].dropna()) == sorted(found.summary["value"].dropna())
        return json.loads((tmp_path / "study.json").read_bytes()), summary

    return stored


def test_the_report_is_told_the_methods_the_scenarios_and_the_estimands(stored, table):
    table = table.rename(columns={"method": "model"}).assign(n=table["dataset"] % 2)
    both = pd.concat([table.assign(par="x"), table.assign(par="y", b=table["b"] / 3)])
    study, summary = stored(both, "x=0,y=1", by=["par", "n", "model"], reference="naïve")
    assert study["origin"] == "in.csv"
    assert study["generators"][0]["factors"] == {"n": [0, 1]}
    assert study["methods"][0]["factors"] == {"method": ["CC", "naïve"]}
    assert set(summary["estimand"]) == {"x", "y"}
    assert set(summary["compared_with"]) == {"", "naïve"}


def test_numbered_methods_are_no_curve(stored, table, tmp_path):
    table = table.assign(method=[1, 2, 3, 10] * 10, dataset=table.index // 4)
    study, summary = stored(table, by=["method"], reference="2")
    assert study["methods"][0]["factors"]["method"] == [f"method {n}" for n in (1, 2, 3, 10)]
    assert set(summary["compared_with"]) == {"", "method 2"}
    assert "lollipop_bias" in figure_names(tmp_path, {})


@pytest.mark.parametrize("unpaired", [False, True])
def test_only_runs_that_share_data_sets_are_drawn_as_pairs(stored, table, tmp_path, unpaired):
    stored(table, by=["method"], unpaired=unpaired)
    assert ("bland_altman" in figure_names(tmp_path, {})) is not unpaired
