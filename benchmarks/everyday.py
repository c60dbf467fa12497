"""The studies that people run many times a day, as whole commands on all cores."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import CHEAP, Usage, measure, simstudy
from benchmarks.harness import Row, rscript, timed

TIMES = 5  # Short commands are timed so often, in turn with the peer, and the medians are given.
OWN_MEASURE = """
@study.measure
def upper_quartile(estimate):
    return np.quantile(estimate, 0.75)
"""


def run(rng: np.random.Generator) -> Iterator[Row]:
    seed = int(rng.integers(10**6))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from small(folder, seed)
        yield from frames(folder, seed)
        yield from waits(folder, seed)


def small(folder: Path, seed: int) -> Iterator[Row]:
    """Four cells of 1,000 replicates. SimDesign computes them afresh each time, with no report."""
    text, study = (CHEAP / "plain.py").read_text(), folder / "plain.py"
    works = [
        ("4 x 1,000 replicates, to the summary", 1),
        ("The same, with nothing to do", 1.5),
        ("The same, with the report", 1 / 2.5),
        ("Adding a level, with the report", 1 / 2),
    ]
    times = []
    for turn in range(TIMES):
        study.write_text(text)
        first, second = (["run", study, "--seed", seed, "--out", f"{turn}{n}"] for n in "ab")
        own = [simstudy(folder, *first, "--no-report") for _ in range(2)]
        own.append(simstudy(folder, *second))
        study.write_text(text.replace("df=[3, 30]", "df=[3, 5, 30]"))
        own.append(simstudy(folder, *second))
        theirs, _ = timed(rscript, "simdesign.R", replicates=1000, seed=seed)
        times.append([theirs, *(usage.seconds for usage in own)])
    theirs, *ours = map(statistics.median, zip(*times, strict=True))
    for (work, target), seconds in zip(works, ours, strict=True):
        yield Row(work, "SimDesign", seconds, theirs, target)


def frames(folder: Path, seed: int) -> Iterator[Row]:
    """The quality is the coverage of the adjusted model's intervals."""
    try:
        import statsmodels  # noqa: F401
    except ImportError:
        return
    study = CHEAP / "frames.py"
    ours = simstudy(folder, "run", study, "--seed", seed, "--no-report")
    theirs = measure([sys.executable, study, seed], folder)
    summary = pd.read_parquet(folder / "results/frames/summary.parquet")
    covered = summary.query("measure == 'coverage' and method == 'adjusted'")["value"].mean()
    by_hand = pd.read_parquet(folder / "by_hand.parquet").query("method == 'adjusted'")
    hits = (by_hand["estimate"] - 0.5).abs() <= 1.959964 * by_hand["se"]
    work = "pandas frames and statsmodels fits, to the summary"
    qualities = f"coverage {covered:.3f}", f"coverage {hits.mean():.3f}"
    yield Row(work, "a loop under joblib", ours.seconds, theirs.seconds, 1 / 1.1, *qualities)


def waits(folder: Path, seed: int) -> Iterator[Row]:
    """What a user waits for, on a small study and on a million runs."""

    def row(work: str, usage: Usage) -> Row:
        return Row(work, "", usage.seconds, quality=f"{usage.megabytes:.0f} MB")

    yield row("`simstudy --help`", simstudy(folder, "--help"))
    yield row("`simstudy new`", simstudy(folder, "new", "fresh"))
    yield row("`simstudy run location`, 12,000 runs", simstudy(folder, "run", "location"))
    yield row("`simstudy run location`, nothing to do", simstudy(folder, "run", "location"))
    for command in (
        "plan",
        "replay --row 0",
        "verify",
        "compare abs_error",
        "status",
        "clean",
        "report",
    ):
        name, *rest = command.split()
        yield row(f"`simstudy {name} location`", simstudy(folder, name, "location", *rest))
    million = [CHEAP / "batched.py", "--replicates", 125_000, "--seed", seed, "--no-report"]
    simstudy(folder, "run", *million)
    yield row("`simstudy report`, a million runs", simstudy(folder, "report", million[0]))
    yield row("`simstudy status`, a million runs", simstudy(folder, "status", million[0]))
    for name, work in (("measured", "a million runs"), ("measured_small", "8,000 runs")):
        study, count = folder / f"{name}.py", 1000 if "small" in name else 125_000
        study.write_text(million[0].read_text().replace('"batched"', f'"{name}"'))
        simstudy(folder, "run", study, "--replicates", count, "--no-report")
        study.write_text(study.read_text() + OWN_MEASURE)
        usage = simstudy(folder, "run", study, "--replicates", count, "--no-report")
        yield row(f"Adding an own measure to {work}", usage)
    table = folder / "results/batched/runs.parquet"
    pd.read_parquet(table).to_csv(folder / "runs.csv", index=False)
    for path in (table, folder / "runs.csv"):
        usage = simstudy(folder, "summarize", path, "--by", "method", "n", "df")
        yield row(f"`simstudy summarize`, a million rows of {path.suffix[1:]}", usage)
