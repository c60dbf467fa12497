"""The examples in the docstrings and in docs/measures.md run, and the page has every measure."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy import analysis, measures
from simstudy.analysis import intervals

PAGE = (Path(__file__).parents[2] / "docs" / "measures.md").read_text(encoding="utf-8")
PUBLIC = [getattr(analysis, name) for name in analysis.__all__ if name != "RESULT_COLUMNS"]


@pytest.mark.parametrize("public", [*PUBLIC, intervals.limits, measures.Measure, measures.describe])
def test_every_public_name_has_an_example_that_runs(public):
    names = dict(vars(inspect.getmodule(public)))
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


def test_the_page_defines_every_built_in_measure():
    headings = "".join(re.findall(r"^\| (`.*?`) \|", PAGE, re.MULTILINE))
    assert [name for name in measures.MEASURES if f"`{name}`" not in headings] == []


def test_the_pages_python_runs(tmp_path, monkeypatch, capsys):
    levels = {"n": [10], "df": [3, 30], "method": ["mean", "trimmed"], "replicate": range(20)}
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    error = np.random.default_rng(0).normal(size=len(runs))
    runs = runs.assign(generator="t", trim=0.1, estimate=error, truth=0.0, abs_error=abs(error))
    (tmp_path / "results/location").mkdir(parents=True)
    runs.to_parquet(tmp_path / "results/location/runs.parquet")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## From Python\s+```python(.*?)```", PAGE, re.DOTALL)[1], {})
    assert "upper_quartile_difference" in capsys.readouterr().out
