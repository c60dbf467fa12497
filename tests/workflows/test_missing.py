import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from simstudy.store.files import read_json
from simstudy.study.places import locate


def test_the_analysis_of_one_data_set_is_scipys():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    estimate, variance, _ = runpy.run_path(locate("missing"))["analyse"](x, y)
    line = stats.linregress(x, y)
    assert np.allclose(
        [estimate, variance**0.5], [[y.mean(), line.slope], [stats.sem(y), line.stderr]]
    )


def test_each_analysis_is_biased_just_where_theory_says(project):
    runs = project.run(study="missing", replicates=200)
    assert (runs["m"].notna() == (runs["method"] == "imputation")).all()
    assert read_json(Path("results/missing/study.json"))["uses"] == {"imputation": ["impute"]}
    summary = pd.read_parquet("results/missing/summary.parquet")
    summary["sound"] = summary.eval(
        "method == 'before_deletion' or mechanism == 'MCAR' or "
        "(mechanism == 'MAR' and (method == 'imputation' or estimand == 'slope'))"
    )
    bias = summary.query("measure == 'bias'")
    assert ((abs(bias["value"]) < 3.5 * bias["mcse"]) == bias["sound"]).all()
    coverage = summary.query("measure == 'coverage' and sound")["value"]
    assert len(coverage) == 17
    assert np.allclose(coverage, 0.95, atol=3.5 * np.sqrt(0.95 * 0.05 / 200))
