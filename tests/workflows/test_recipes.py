"""The studies and commands of docs/recipes.md run, and do what the page says."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from simstudy.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = {
    name: (code, commands.splitlines())
    for name, code, commands in re.findall(
        r"```python\n# (\w+)\.py\n(.*?)```\s+```sh\n(.*?)```", PAGE, re.DOTALL
    )
}
pytestmark = pytest.mark.slow


def follow(name, replicates):
    """Run a recipe's commands with fewer replicates, and return its summary."""
    code, commands = RECIPES[name]
    Path(f"{name}.py").write_text(re.sub(r"replicates=\d+", f"replicates={replicates}", code))
    fewer = {"run": ["--no-report"], "solve": ["--replicates", "100"]}
    for _, *words in map(shlex.split, commands):
        assert main([*words, *fewer.get(words[0], [])]) == 0
    summary = pd.read_parquet(f"results/{name}/summary.parquet")
    assert not summary["n_failed"].any()
    return summary


def test_every_recipe_is_tested():
    assert list(RECIPES) == ["power", "imputation", "benchmark"]
    assert PAGE.count("```python") == 3


def test_power(project):
    power = follow("power", 300).query("measure == 'power' and n == 50 and effect == 0.5").iloc[0]
    exact = stats.nct.sf(stats.t.ppf(0.975, 98), 98, 0.5 * 25**0.5)
    assert power["value"] == pytest.approx(exact, abs=3 * power["mcse"])


def test_imputation(project):
    summary = follow("imputation", 200)
    bias = summary.query("measure == 'bias'")
    assert ((abs(bias["value"]) < 3 * bias["mcse"]) == (bias["method"] == "pooled")).all()
    assert "worst_tenth_difference" in set(summary["measure"])


def test_benchmark(project, capsys):
    errors = follow("benchmark", 10).query("measure == 'test_mse' and n == 200")
    best = errors.loc[errors.groupby("curvature")["value"].idxmin(), "method"]
    assert best.tolist() == ["ridge", "neighbours"]
    with Path("benchmark.py").open("a") as file:
        file.write("@study.metric\ndef mae(prediction, y_test):\n")
        file.write("    return np.mean(abs(prediction - y_test))\n")
    assert main(["plan", "benchmark.py"]) == 0
    assert "only the scores are computed" in capsys.readouterr().out
