import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

ROOT = Path(__file__).parents[2]
FIGURES = [
    f"{n}.{s}" for n in ("hidden_units", "weight_decay", "decay_sweep") for s in ("png", "pdf")
]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_noise_is_a_quarter_of_the_signal(project):
    esl, rng = (
        SimpleNamespace(**runpy.run_path(ROOT / "workflows/esl.py")),
        np.random.default_rng(1),
    )
    nodes, weights = np.polynomial.hermite_e.hermegauss(300)
    grid, weights = (
        np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2),
        np.outer(weights, weights).ravel(),
    )
    variance = np.cov(esl.sum_of_sigmoids(grid), aweights=weights, ddof=0)
    assert esl.sigmoids(rng)["noise_var"] == pytest.approx(variance / 4, rel=1e-6)
    first, second = (
        integrate.quad(lambda x, k=k: stats.norm.pdf(x) ** k, -9, 9)[0] for k in (2, 3)
    )
    data = esl.radial(rng)
    assert data["noise_var"] == pytest.approx((second**10 - first**20) / 4, rel=1e-6, abs=0)
    noise = data["y_test"] - stats.norm.pdf(data["X_test"]).prod(axis=1)
    assert noise.var() / data["noise_var"] == pytest.approx(1, abs=0.05)


@pytest.fixture
def checkout(project):
    folder = project.folder / "a checkout"
    for name in ("simstudy", "workflows", "profiles"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.mark.slow
def test_the_main_job_ends_quietly_and_leaves_git_nothing_to_report(checkout):
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    before = run("git", "status", "--porcelain", cwd=checkout)
    assert "Traceback" not in run("snakemake", "-j8", cwd=checkout)
    assert (checkout / "figures/esl/hidden_units.png").exists()
    assert run("git", "status", "--porcelain", cwd=checkout) == before


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a clone")
def test_no_output_of_a_run_is_tracked():
    tracked = run("git", "-c", "safe.directory=*", "ls-files", "figures", "results", cwd=ROOT)
    assert tracked.split() == ["figures/.gitkeep", "results/.gitkeep"]


def test_the_checkout_and_the_wheel_run_the_same_study(project, checkout):
    run("snakemake", "-j8", "--config", "seed=2", "out=else where", cwd=checkout)
    out = checkout / "else where"
    assert "Nothing to be done" in run(
        "snakemake", "-j8", "--config", "seed=2", "out=else where", cwd=checkout
    )
    runs = pd.read_parquet(out / "results/esl/runs.parquet")
    assert len(runs) == 1980
    assert set(runs["run_status"]) == {"ok"}
    assert set(FIGURES) < {path.name for path in (out / "figures/esl").iterdir()}

    data = pd.read_parquet(out / "results/esl/data/radial.parquet").iloc[0]
    X, X_test = (np.insert(np.stack(data[name]), 0, 1, axis=1) for name in ("X", "X_test"))
    error = np.mean((data["y_test"] - X_test @ np.linalg.lstsq(X, data["y"])[0]) ** 2)
    linear = runs.query("generator == 'radial' and hidden == 0")["relative_error"]
    assert np.allclose(linear, error / data["noise_var"], rtol=1e-8)

    installed = project.folder / "site packages"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=checkout)
    shutil.unpack_archive(next(checkout.glob("dist/*.whl")), installed, "zip")
    shutil.rmtree(checkout / "workflows")
    only_wheel = ["env", f"PYTHONPATH={installed}", "simstudy"]
    assert "site packages" in run(
        *only_wheel[:2], sys.executable, "-Pc", "import simstudy; print(simstudy)", cwd="."
    )
    run(*only_wheel, "run", "esl", "--seed", "2", "-j1", cwd=project.folder)
    project.same(pd.read_parquet("results/esl/runs.parquet"), runs)
    for name in FIGURES:
        assert Path("figures/esl", name).read_bytes() == (out / "figures/esl" / name).read_bytes()
