"""The values that rsimsum's README publishes for the study of White and Royston (2009)."""

from pathlib import Path

import pandas as pd
import pytest

from simstudy.analysis import paired_differences, summarize

MISIM = Path(__file__).parents[3] / "shared" / "data" / "misim.csv"
METHODS = ("CC", "MI_LOGT", "MI_T")
PUBLISHED = {
    "bias": [(0.0168, 0.0048), (0.0009, 0.0042), (-0.0012, 0.0043)],
    "relative_bias": [(0.0335, 0.0096), (0.0018, 0.0083), (-0.0024, 0.0085)],
    "empirical_se": [(0.1511, 0.0034), (0.1320, 0.0030), (0.1344, 0.0030)],
    "precision_gain": [(0, 0), (31.0463, 3.9375), (26.3682, 3.8424)],
    "mse": [(0.0231, 0.0011), (0.0174, 0.0009), (0.0181, 0.0009)],
    "model_se": [(0.1471, 0.0005), (0.1349, 0.0006), (0.1338, 0.0006)],
    "model_se_error": [(-2.6594, 2.2055), (2.2233, 2.3323), (-0.4412, 2.2695)],
    "coverage": [(0.9430, 0.0073), (0.9490, 0.0070), (0.9430, 0.0073)],
    "bias_eliminated_coverage": [(0.9400, 0.0075), (0.9490, 0.0070), (0.9430, 0.0073)],
    "power": [(0.9460, 0.0071), (0.9690, 0.0055), (0.9630, 0.0060)],
}

pytestmark = pytest.mark.skipif(not MISIM.exists(), reason="misim.csv is not distributed")


@pytest.fixture(scope="module")
def runs():
    names = {"b": "estimate", "dataset": "replicate"}
    return pd.read_csv(MISIM).rename(columns=names).assign(truth=0.5)


@pytest.mark.parametrize("measure", PUBLISHED)
def test_published_values_and_errors(runs, measure):
    summary = summarize(runs, "method", reference="CC").set_index(["measure", "method"])
    for method, pair in zip(METHODS, PUBLISHED[measure], strict=True):
        row = summary.loc[measure, method]
        assert (row["value"], row["mcse"]) == pytest.approx(pair, abs=5e-5)


def test_paired_difference_in_mse(runs):
    found = paired_differences(runs, "mse", "method", reference="MI_T").set_index("method")
    summary = summarize(runs, "method", reference="MI_T").set_index(["measure", "method"])
    for row in found.loc["MI_LOGT"], summary.loc["mse_difference", "MI_LOGT"]:
        assert (row["value"], row["mcse"]) == pytest.approx((-0.000645, 0.000351), abs=5e-7)
