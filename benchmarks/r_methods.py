"""`lm` on 50 rows through `simstudy.r`, beside SimDesign. Whole commands, on one core."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import simstudy
from benchmarks.harness import Row, rscript, timed

STUDIES = Path(__file__).with_name("in_r")
REPLICATES = 10_000
WORK = {"vectors": "data from Python", "frames": "a data frame from R"}


def run(rng: np.random.Generator) -> Iterator[Row]:
    """The quality is the slope's empirical SE, which is 1 / sqrt(47) = 0.146."""
    seed, functions = int(rng.integers(10**6)), str(STUDIES / "regression.R")
    given = {"functions": functions, "replicates": REPLICATES, "seed": seed}
    seconds, theirs = timed(rscript, "r_methods.R", **given)
    with tempfile.TemporaryDirectory() as folder:
        for name, work in WORK.items():
            options = ["-j1", "--replicates", REPLICATES, "--seed", seed, "--no-report"]
            ours = simstudy(Path(folder), "run", STUDIES / f"{name}.py", *options, one_core=True)
            summary = pd.read_parquet(f"{folder}/results/{name}/summary.parquet")
            spread = summary.set_index("measure")["value"]["empirical_se"]
            yield Row(
                f"{REPLICATES:,} x R's `lm` on 50 rows, {work}, one core, up to the summary",
                "SimDesign",
                ours.seconds,
                seconds,
                0.67,
                f"empirical SE {spread:.3f}",
                f"empirical SE {theirs['spread']:.3f}",
            )
