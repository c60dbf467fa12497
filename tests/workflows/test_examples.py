import numpy as np
import pandas as pd
import pytest


def summary_of(project, name, **options):
    project.run(study=name, **options)
    return pd.read_parquet(f"results/{name}/summary.parquet")


def test_the_mean_of_t_samples_has_its_known_error(project):
    mse = summary_of(project, "location").query(
        "method == 'mean' and measure == 'mse' and df == 30"
    )
    assert len(mse) == 2
    assert (abs(mse["value"] - 30 / 28 / mse["n"]) < 4 * mse["mcse"]).all()


@pytest.mark.slow
def test_regression_intervals_cover_each_coefficient_in_large_samples(project):
    summary = summary_of(project, "intervals", replicates=200)
    coverage = summary.query("measure == 'coverage' and n == 150 and kind == 'HC3'")
    assert coverage["estimand"].tolist() == ["intercept", "petal_length", "sepal_width"]
    assert np.allclose(coverage["value"], 0.95, atol=4 * np.sqrt(0.95 * 0.05 / 200))
    assert set(summary.query("method == 'bootstrap'")["n"]) == {40, 150}
