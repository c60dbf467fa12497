"""Result files as their authors published them. They are not ours, and may be absent."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "foreign"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the published files are absent")


@pytest.fixture
def published(run):
    return lambda name, flags: run((FOLDER / name).read_bytes(), *flags.split(), name=name)


def test_the_tutorial_s_long_stata_file(published, values):
    found = published("estimates.dta", "--estimate theta --se se --truth -0.5 --by dgm method")
    bias = [-0.0029, -0.0032, -0.0021, 0.0494, 0.0048, 0.0062]
    coverage = [0.9544, 0.9544, 0.9544, 0.9600, 0.9556, 0.9575]
    assert values(found, "bias") == pytest.approx(bias, abs=5e-5)
    assert values(found, "coverage") == pytest.approx(coverage, abs=5e-5)


def test_the_tutorial_s_wide_r_file(published, values):
    flags = "--estimate theta_1 theta_2 theta_3 --se se_1 se_2 se_3 --truth -0.5 --by dgmgamma"
    bias = [-0.0015, -0.0018, -0.0008, 0.0389, -0.0076, -0.0065]
    assert values(published("estimates.rds", flags), "bias") == pytest.approx(bias, abs=5e-5)


def test_simsum_s_wide_stata_file(published, values):
    found = published("check.dta", "--estimate b_1 b_2 --se se_b_1 se_b_2 --truth 0")
    assert values(found, "model_se", "method") == [1, 2]
    assert values(found, "precision_gain", "n_ok") == [100, 100]


def test_rsimsum_s_file_with_missing_fits(published, values):
    flags = "--estimate b --se se --truth trt=-0.5,fv=0.75 --by par fv_dist --compare model"
    found = published("frailty.rda", flags)
    coverage = [0.9200820, 0.922, 0.9299691, 0.903]  # As R gives them.
    assert values(found, "coverage")[:4] == pytest.approx(coverage)
    assert sum(values(found, "bias", "n_failed")) == 64
    assert sum(values(found, "coverage", "n_failed")) == 131


def test_simhelpers_s_file_with_a_variance(published, values):
    found = published("alpha_res.rda", "--estimate A --variance Var_A --truth true_param")
    assert values(found, "model_se") == pytest.approx([0.0581971153])  # As R gives it.
