import numpy as np
import pandas as pd
import pytest

from simstudy.report import bland_altman, estimate_vs_se, method_scatter

RUNS = pd.DataFrame(
    {
        "method": list("aaaabbbb"),
        "replicate": [0, 1, 2, 3, 3, 2, 1, 0],
        "estimate": [1.0, 2, 3, 4, 9, 6, 4, 2],
        "se": 1.0,
        "run_status": ["ok"] * 4 + ["error"] + ["ok"] * 3,
    }
)


def test_runs_are_paired_by_data_set_and_not_by_row():
    points = method_scatter(RUNS, reference="b").axes[0].lines[0].get_xydata()
    assert points.tolist() == [[2, 1], [4, 2], [6, 3]]


def test_the_limits_of_agreement_are_196_sds_of_the_differences():
    points, *lines = bland_altman(RUNS).axes[0].lines
    assert points.get_xydata().tolist() == [[4.5, 3], [3, 2], [1.5, 1]]
    np.testing.assert_allclose([line.get_ydata()[0] for line in lines], [2, 0.04, 3.96], atol=1e-4)


def test_scenarios_that_would_be_mixed_and_unknown_references_are_refused():
    with pytest.raises(ValueError, match="several rows for one replicate"):
        bland_altman(pd.concat([RUNS, RUNS]))
    with pytest.raises(ValueError, match="no reference 'c'; choose from a, b"):
        bland_altman(RUNS, reference="c")


def test_an_absurd_standard_error_is_counted_at_the_edge(texts, flaws):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"method": "a", "estimate": rng.normal(size=99), "truth": 0.0})
    figure = estimate_vs_se(runs.assign(se=[1e9, *rng.uniform(0.9, 1.1, 98)]))
    assert figure.axes[0].get_ylim()[1] < 1.2
    assert "1 beyond" in texts(figure)
    assert flaws(figure) == []


def test_a_truth_that_varies_is_subtracted():
    axes = estimate_vs_se(RUNS.assign(truth=RUNS["replicate"])).axes[0]
    assert axes.lines[0].get_xdata().tolist() == [1, 1, 1, 1]
