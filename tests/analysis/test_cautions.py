import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import format_overview, slabs, summarize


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


def scored(runs=1000):
    """A test error of about 1, from two methods."""
    errors = np.random.default_rng(0).gamma(20, 0.05, 2 * runs)
    columns = {"method": np.repeat(["a", "b"], runs), "replicate": np.tile(range(runs), 2)}
    return pd.DataFrame(columns | {"loss": errors})


def metric_cautions(runs):
    found = summarize(runs, "method", metrics="loss").query("caution != ''")
    return found.set_index(["method", "measure"])["caution"].to_dict()


@pytest.mark.parametrize("value", [1e9, -500])
def test_an_absurd_value_of_a_metric_is_named_on_its_mean_and_difference(monkeypatch, value):
    monkeypatch.setattr(slabs, "SLAB_ROWS", 64)
    runs = scored()
    runs.loc[1007, "loss"] = value
    said = f"Decided by one absurd value: {value:.4g} in replicate 7."
    assert metric_cautions(runs) == {("b", "loss"): said, ("b", "loss_difference"): said}


def test_the_references_absurd_metric_decides_the_differences_from_it():
    runs = scored()
    runs.loc[[3, 7], "loss"] = 1e6, 1e9
    said = "Decided by 2 absurd values, such as 1e+09 in replicate 7"
    assert metric_cautions(runs) == {
        ("a", "loss"): f"{said}.",
        ("b", "loss_difference"): f"{said} of the reference.",
    }


def test_the_terminal_marks_a_metric_and_names_its_absurd_run():
    runs = scored()
    runs.loc[1007, "loss"] = 1e9
    text = format_overview(summarize(runs, "method", metrics="loss"), metrics=["loss"], width=120)
    assert "Caution where method = b: loss rests on one absurd value: 1e+09 in replicate 7." in text
    (marked,) = [line for line in text.splitlines() if "!" in line and line.startswith("loss")]
    assert marked.count("!") == 1


def test_an_absurd_run_decides_the_parts_of_a_variance():
    runs = ordinary().assign(replicate=np.arange(200) // 2, start=[0, 1] * 100, method="a")
    runs.loc[7, "estimate"] = 1e4
    found = metric_cautions(runs.assign(loss=runs["estimate"] ** 2))
    for part in ("variance_data", "variance_starts", "share_starts"):
        assert found["a", f"loss_{part}"].endswith("value: 1e+08 in replicate 3, start 1.")
        assert found["a", f"estimate_{part}"].endswith("estimate: 1e+04 in replicate 3, start 1.")


def test_a_metric_is_judged_by_the_runs_in_its_mean():
    runs = scored().assign(run_excluded=False)
    runs.loc[7, ["loss", "run_excluded"]] = 1e9, True
    runs.loc[1007, "loss"] = np.inf
    assert not metric_cautions(runs)


def test_a_far_value_that_hardly_moves_a_mean_is_no_caution():
    runs = scored(10_000)
    runs.loc[7, "loss"] = 500
    assert not metric_cautions(runs)


def test_a_small_step_from_values_that_nearly_agree_is_not_absurd():
    runs = scored(50)
    runs["loss"] = 1.2 + 1e-6 * runs["loss"]
    runs.loc[7, "loss"] = 1.5
    assert not metric_cautions(runs)


def log_loss(rng, size):
    logit = rng.normal(-2, 2, size)
    return np.logaddexp(0, np.where(rng.logistic(size=size) < logit, -logit, logit))


SKEWED = {
    "squared error": lambda rng, size: rng.normal(size=size) ** 2,
    "squared Laplace error": lambda rng, size: rng.laplace(size=size) ** 2,
    "sparse squared error": lambda rng, size: rng.normal(size=size) ** 2 * (rng.random(size) < 0.1),
    "rare event": lambda rng, size: rng.random(size) < 0.01,
    "rare cost": lambda rng, size: 1e6 * rng.poisson(0.02, size),
    "log loss": log_loss,
    "lognormal": lambda rng, size: rng.lognormal(size=size),
    "p-value": lambda rng, size: 10 ** -rng.gamma(4, 3, size),
}


@pytest.mark.parametrize("runs", [30, 1000])
@pytest.mark.parametrize("kind", SKEWED)
def test_ordinary_skewed_metrics_are_not_marked(kind, runs):
    frame = pd.DataFrame({"study": np.repeat(range(200), runs)})
    frame["loss"] = SKEWED[kind](np.random.default_rng(0), len(frame))
    assert summarize(frame, "study", metrics="loss")["caution"].tolist() == [""] * 200
