"""Large studies, as whole commands: ESL beside nnet, and cheap replicates beside SimDesign."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import CHEAP, measure, simstudy
from benchmarks.harness import Row, rscript, timed

ROOT = Path(__file__).parents[1]
REPLICATES = 100_000


def run(rng: np.random.Generator) -> Iterator[Row]:
    seed = int(rng.integers(10**6))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from esl(folder, seed, replicates=1, cores=1, target=3)
        yield from esl(folder, seed + 1, replicates=20, cores=2, target=8)
        yield from cheap(folder, seed)


def esl(folder: Path, seed: int, replicates: int, cores: int, target: float) -> Iterator[Row]:
    """On one core, nnet is timed for its fits alone; on two, for the whole script."""
    config = [f"seed={seed}", f"replicates={replicates}", f"out={folder}"]
    ours = measure([sys.executable, "-m", "snakemake", "-j8", "--config", *config], cwd=ROOT)
    runs = pd.read_parquet(folder / "results/esl/runs.parquet").query("hidden > 0 and decay > 0")
    sets = [
        {"X": np.stack(row.X), "y": row.y, "X_test": np.stack(row.X_test), "y_test": row.y_test}
        for path in sorted(folder.glob("results/esl/data/*.parquet"))
        for row in pd.read_parquet(path).itertuples()
    ]
    for number, data in enumerate(sets):
        np.column_stack(
            [np.vstack([data["X"], data["X_test"]]), np.r_[data["y"], data["y_test"]]]
        ).T.tofile(folder / f"{number}.bin")
    files = [str(folder / f"{number}.bin") for number in range(len(sets))]
    seconds, theirs = timed(rscript, "esl.R", files=files, cores=cores, seed=seed)
    yield Row(
        f"`snakemake -j8`, `replicates={replicates}`, figures included",
        "nnet, fits alone" if cores == 1 else "nnet on both cores, fitting and predicting",
        ours.seconds,
        theirs["fitting"] if cores == 1 else seconds,
        target,
        f"objective {runs['objective'].mean():.3f}; largest process {ours.megabytes:.0f} MB",
        f"objective {theirs['objective']:.3f}",
    )


def cheap(folder: Path, seed: int) -> Iterator[Row]:
    """Every process is held to one core. The quality is the mean's MSE at n = 100, df = 30."""
    seconds, theirs = timed(rscript, "simdesign.R", replicates=REPLICATES, seed=seed)
    for name, flags, target in (
        ("plain", [], 3.4),
        ("plain", ["--no-report"], 4.5),
        ("batched", ["--no-report"], 12),
    ):
        seed += 1
        options = ["-j1", "--replicates", REPLICATES, "--seed", seed, *flags]
        ours = simstudy(folder, "run", CHEAP / f"{name}.py", *options, one_core=True)
        summary = pd.read_parquet(folder / f"results/{name}/summary.parquet")
        mse = summary.query("measure == 'mse' and method == 'mean' and n == 100 and df == 30")
        reach = "up to the summary" if flags else "report included"
        yield Row(
            f"4 x {REPLICATES:,} replicates, {name} functions, one core, {reach}",
            "SimDesign",
            ours.seconds,
            seconds,
            target,
            f"MSE {mse['value'].item():.5f}",
            f"MSE {theirs['mse']:.5f}",
        )
