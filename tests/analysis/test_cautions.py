import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import slabs, summarize


def ordinary(runs=200):
    estimate = np.random.default_rng(0).normal(0, 0.5, runs)
    return pd.DataFrame({"estimate": estimate, "se": 0.5, "truth": 0.0})


def cautions(runs, by=()):
    return summarize(runs, by).query("caution != ''").set_index("measure")["caution"].to_dict()


def test_over_one_per_cent_lost_is_a_caution():
    runs = ordinary()
    runs.loc[:1, "se"] = np.nan
    assert not cautions(runs)
    runs.loc[2, "se"] = np.nan
    assert cautions(runs)["coverage"] == "Lost 3 of 200 runs."
    assert "bias" not in cautions(runs)


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ({}, "row 8"),
        ({"replicate": np.arange(200) + 1000}, "replicate 1007"),
        ({"replicate": np.arange(200) // 2, "start": [0, 1] * 100}, "replicate 3, start 1"),
        ({"replicate": range(200), "file_row": range(2, 202)}, "row 9"),
    ],
)
def test_an_absurd_row_is_named_on_the_numbers_that_it_decides(monkeypatch, columns, name):
    monkeypatch.setattr(slabs, "SLAB_ROWS", 64)
    runs = ordinary().assign(**columns)
    runs.loc[7, ["estimate", "se"]] = -15, 3000
    found = cautions(runs)
    assert (
        found["mse"] == found["empirical_se"] == f"Decided by one absurd estimate: -15 in {name}."
    )
    assert found["model_se"] == f"Decided by one absurd standard error: 3000 in {name}."
    assert found["interval_width"] == found["model_se"]
    assert not {"median_error", "coverage", "power"} & found.keys()


def test_several_absurd_rows_are_counted_and_the_worst_is_named():
    runs = ordinary().drop(columns="se").assign(lower=-1.0, upper=1.0)
    runs.loc[[3, 4, 5], "upper"] = 999, 4999, 999
    assert cautions(runs) == {
        "interval_width": "Decided by 3 absurd interval widths, such as 5000 in row 5."
    }


def test_a_far_row_that_decides_nothing_is_no_caution():
    runs = ordinary(10_000)
    runs.loc[7, ["estimate", "se"]] = -15, 15
    assert not cautions(runs)


def test_the_references_absurd_row_decides_the_comparisons_with_it():
    runs = pd.concat([ordinary().assign(method=name) for name in "ab"], ignore_index=True)
    runs.loc[7, "estimate"] = 1e6
    found = summarize(runs, "method").query("measure == 'precision_gain'")["caution"].tolist()
    assert found == ["", "Decided by one absurd estimate: 1e+06 in row 8 of the reference."]


@pytest.mark.parametrize("runs", [30, 500])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.standard_t(3, size),
        lambda rng, size: rng.lognormal(size=size),
        lambda rng, size: rng.laplace(size=size) * (rng.random(size) < 0.2),
    ],
    ids=["t3", "lognormal", "sparse"],
)
def test_ordinary_heavy_tails_are_rarely_called_absurd(draw, runs):
    rng, studies = np.random.default_rng(0), 300
    frame = pd.DataFrame({"study": np.repeat(range(studies), runs), "truth": 0.0})
    frame = frame.assign(estimate=draw(rng, len(frame)), se=rng.lognormal(0, 0.7, len(frame)))
    assert summarize(frame, "study").query("caution != ''")["study"].nunique() < 0.05 * studies
