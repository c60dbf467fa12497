"""Repeat a whole study many times: each MCSE must match the spread of its measure."""

import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import paired_differences, summarize
from simstudy.measures import MEASURES

STUDIES = 400  # So a standard deviation over the studies is itself known to about 4%.
REPLICATES = 250
PAIRED = {"mse_difference", "loss", "loss_difference"}
PARTS = ("variance_data", "variance_starts", "share_starts")
SPLIT = {f"{name}_{part}" for name in ("loss", "estimate") for part in PARTS}


def studies(starts=1, truth_varies=False, tails="normal", failures=0.0):
    """Two correlated methods. Half of the variance is the starts', if there are several."""
    rng = np.random.default_rng(1)
    shape = (STUDIES, REPLICATES, 2, starts)
    draw = getattr(rng, tails)
    error = 0.3 + draw(size=(*shape[:2], 1, 1)) + 0.6 * rng.normal(size=(*shape[:3], 1))
    error = error + (starts > 1) * 1.17 * rng.normal(size=shape)
    truth = rng.uniform(1, 5, (*shape[:2], 1, 1)) if truth_varies else 2.0
    truth = np.broadcast_to(truth, shape).ravel()
    index = [range(STUDIES), range(REPLICATES), ["a", "b"], range(starts)]
    runs = pd.MultiIndex.from_product(index, names=["study", "replicate", "method", "start"])
    return runs.to_frame(index=False).assign(
        truth=truth,
        estimate=truth + error.ravel(),
        se=error.std() * np.sqrt(rng.chisquare(30, error.size) / 30),
        loss=np.abs(error.ravel()),
        run_status=np.where(rng.random(error.size) < failures, "error", "ok"),
    )


def ratios(runs):
    """For each measure of the second method, the typical MCSE over the actual spread."""
    summary = summarize(runs, ["study", "method"], metrics="loss")
    rows = summary[(summary["method"] == "b") & (summary["measure"] != "data_sets")]
    stated = (rows["mcse"] ** 2).groupby(rows["measure"]).mean() ** 0.5
    return (stated / rows.groupby("measure")["value"].std()).to_dict()


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"truth_varies": True},
        {"failures": 0.2},
        {"tails": "laplace"},
        {"starts": 4},
        {"starts": 3, "truth_varies": True, "failures": 0.3},
    ],
    ids=str,
)
def test_every_mcse_is_calibrated(design):
    expected = {
        *MEASURES.keys() - {"type_1_error"},
        *PAIRED,
        *(SPLIT if "starts" in design else []),
    }
    assert ratios(studies(**design)) == pytest.approx(dict.fromkeys(expected, 1), abs=0.17)


def test_the_mcse_of_every_paired_difference_is_calibrated():
    runs = studies(failures=0.1).query("study < 200")
    for name in ("coverage", "rmse", "empirical_se", "model_se", "model_se_error"):
        found = paired_differences(runs, name, by="study")
        assert np.sqrt(np.mean(found["mcse"] ** 2)) == pytest.approx(found["value"].std(), rel=0.17)


def three(estimate, truth, loss, se):
    error = np.sort(estimate - truth)
    middle, tail = error[len(error) // 2], error[int(0.95 * len(error))]
    return {"median": middle, "tail": tail, "ratio": loss.sum() / se.sum()}


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"starts": 3, "failures": 0.3}], ids=str)
def test_the_mcse_of_a_studys_own_measure_is_calibrated(design):
    summary = summarize(studies(**design), ["study", "method"], measures={"own": three})
    rows = summary[(summary["method"] == "b") & summary["measure"].str.startswith("own")]
    stated = (rows["mcse"] ** 2).groupby(rows["measure"]).mean() ** 0.5
    found = stated / rows.groupby("measure")["value"].std()
    assert found.tolist() == pytest.approx([1] * 6, abs=0.2)
