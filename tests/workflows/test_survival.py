import runpy

import numpy as np
import pandas as pd
import pytest

from simstudy.study.places import locate

# The estimate and its standard error from survreg and coxph of R's survival 3.8.
FROM_R = {
    "exponential": (-0.50948470083, 0.11773716363),
    "weibull": (-0.57172181039, 0.11797877392),
    "cox": (-0.57245266425, 0.1180934796),
}
# Of the estimates that Morris, White and Crowther publish: 300 patients and 1,600 replicates.
# By shape, and then exponential, Weibull and Cox.
PUBLISHED = {
    "bias": [-0.0029, -0.0032, -0.0021, 0.0494, 0.0048, 0.0062],
    "coverage": [0.9544, 0.9544, 0.9544, 0.9600, 0.9556, 0.9575],
    "empirical_se": [0.2093, 0.2094, 0.2091, 0.1381, 0.1516, 0.1511],
    "model_se": [0.2079, 0.20797, 0.208, 0.15389, 0.15412, 0.15423],
}


@pytest.mark.parametrize("model", FROM_R)
def test_each_fit_is_that_of_r(model):
    names = runpy.run_path(locate("survival"))
    data = names["trial"](np.random.default_rng(1), n=500, gamma=1.5)
    fit = names[model](data["treated"], data["time"], data["died"])
    assert (fit["estimate"], fit["se"]) == pytest.approx(FROM_R[model], rel=1e-8)


@pytest.mark.parametrize("replicates", [200, pytest.param(1600, marks=pytest.mark.slow)])
def test_the_measures_are_the_authors_within_monte_carlo_error(project, replicates):
    assert set(project.run(study="survival", replicates=replicates)["run_status"]) == {"ok"}
    summary = pd.read_parquet("results/survival/summary.parquet").query("n == 300")
    order = pd.MultiIndex.from_product([[1, 1.5], FROM_R])
    for measure, theirs in PUBLISHED.items():
        ours = summary[summary["measure"] == measure].set_index(["gamma", "method"]).loc[order]
        of_difference = ours["mcse"] * np.sqrt(1 + replicates / 1600)
        assert (abs(ours["value"] - theirs) < 3 * of_difference).all(), measure
