"""The sample sizes of a t-test: `simstudy solve` beside SimDesign's SimSolve, at equal precision.

Our estimate is as precise as 1.3 times `--replicates` runs at the very root would be. SimSolve's
can be no more precise than all its runs there. So its count, over 1.3, is our `--replicates`.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import CHEAP, simstudy
from benchmarks.harness import Row, rscript, timed

EFFECTS = [0.2, 0.5, 0.8]
WORTH = 1.3


def run(rng: np.random.Generator) -> Iterator[Row]:
    seed = int(rng.integers(10**6))
    asked = {"effects": EFFECTS, "interval": [10, 500], "target": 0.8, "seed": seed}
    seconds, found = timed(rscript, "solve.R", **asked)
    theirs = pd.DataFrame(found).astype(float)
    replicates = round(theirs["replicates"].mean() / WORTH)
    with tempfile.TemporaryDirectory() as name:
        words = ["--vary", "n=10:500", "--target", "power=0.8", "--out-table", "n.csv", "-j1"]
        words += ["--seed", str(seed), "--replicates", str(replicates)]
        usage = simstudy(Path(name), "solve", CHEAP / "power.py", *words, one_core=True)
        ours = pd.read_csv(Path(name) / "n.csv")
    yield Row(
        "`simstudy solve`, three t-test sample sizes (exactly 394, 64, 26), one core",
        "SimSolve",
        usage.seconds,
        seconds,
        2,
        described(ours),
        described(theirs),
    )


def described(table: pd.DataFrame) -> str:
    """SimSolve gives no interval for some of its roots."""
    sizes = (
        f"{row.value:.4g}" + f" ({row.lower:.4g} to {row.upper:.4g})" * bool(np.isfinite(row.lower))
        for row in table.itertuples()
    )
    return f"{', '.join(sizes)}; {table['replicates'].sum():,.0f} runs"
