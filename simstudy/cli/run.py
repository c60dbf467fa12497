"""Compute what is missing, then summarise and report.

Any other flag goes to Snakemake.
"""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.cli import arguments
from simstudy.study.errors import StudyError, suggest
from simstudy.study.names import MEASURES

if TYPE_CHECKING:
    import pandas as pd

    from simstudy.study.design import Design

MAX_ROWS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser, overrides=True)
    add = parser.add_argument
    add("-j", "--jobs", metavar="N", help="jobs at once (default: all cores; on Slurm, 100)")
    add("-k", "--keep-going", action="store_true", help="go on though a method always fails")
    add("--no-report", action="store_true", help="stop at summary.parquet")
    add(
        "--until",
        action="append",
        default=[],
        metavar="MEASURE=MCSE",
        help="add replicates until so precise",
    )
    add("--max-replicates", type=int, default=100_000, metavar="N", help="for --until (100000)")
    add("--minutes", type=float, metavar="M", help="work a job (default: 2; on a cluster, 10)")
    add("--slurm", action="store_true", help="submit the jobs to Slurm")
    add("--account", help="the Slurm account")
    add("--partition", help="the Slurm partition")
    add("-d", "--directory", metavar="DIR", help="work in this folder")


def main(args: argparse.Namespace) -> int:
    from simstudy.cli.launch import Launch
    from simstudy.study.code.source import locate
    from simstudy.study.failures import failure_notice
    from simstudy.study.store import files

    targets = _targets(args)
    if args.directory:
        args.study = str(locate(args.study))
        Path(args.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(args.directory)
    design = arguments.design_of(args)
    _check_measures(targets, design)
    with files.lock(design.results) as lock:
        launch = Launch(args, lock)
        while targets and launch(design, report=False) and (more := _more(design, targets, args)):
            design = more
        if not launch(design, report=not args.no_report):
            return 0
        from simstudy.analysis import format_summary

        print(format_summary(_summary(design), max_rows=MAX_ROWS))
        print(f"\nResults: {design.results}")
        if not args.no_report:
            print(f"Report:  {design.figures / 'report.html'}")
        print(failure_notice(design) or "No run failed.")
    return 0


def _targets(args: argparse.Namespace) -> dict[str, float]:
    """The MCSE wanted for each measure. An --until with no `=` is Snakemake's own."""
    targets = {}
    for given in (part for text in args.until for part in text.split(",")):
        name, equals, value = given.partition("=")
        if not equals and name in ("pilot", "data", "chunk", "tables", "report"):
            args.snakemake += ["--until", name]
            continue
        try:
            targets[name.strip()] = float(value)
        except ValueError:
            targets[name] = math.nan
        if not targets[name.strip()] > 0:
            raise StudyError(
                f"--until needs a measure and its MCSE, as coverage=0.005, not {given!r}."
            )
    return targets


def _check_measures(targets: dict[str, float], design: "Design") -> None:
    """Catch a slip before the first round. Which measures apply is known only after it."""
    stems = [*MEASURES, *(metric.name for metric in design.metrics)]
    for name in targets:
        if not name.startswith((*stems, "estimate_")):
            raise StudyError(f"--until: there is no measure {name!r}. {suggest(name, stems)}")


def _summary(design: "Design") -> "pd.DataFrame":
    import pandas as pd

    return pd.read_parquet(design.results / "summary.parquet", dtype_backend="numpy_nullable")


def _more(design: "Design", targets: dict[str, float], args: argparse.Namespace) -> "Design | None":
    """The next round's design, which depends on the numbers alone; None if there is no need."""
    from simstudy.analysis import precise
    from simstudy.study.design import Design

    judged = precise(_summary(design), targets)
    count, short = design.replicates, judged[~judged["precise"]]
    if judged.empty:
        raise StudyError("--until has nothing to go by: every run failed.")
    if short.empty:
        print(f"The target is met with {count:,} replicates.", file=sys.stderr)
        return None
    worst = short.loc[(short["mcse"] / short["target"]).idxmax()]
    state = f"{count:,} replicates, the MCSE of {worst['measure']} is up to {worst['mcse']:.2g}"
    if count >= args.max_replicates:
        print(f"The target is NOT met: at the cap of {state}.", file=sys.stderr)
        return None
    print(f"With {state}; adding more.", file=sys.stderr)
    growth = min(8.0, 1.05 * (worst["mcse"] / worst["target"]) ** 2)
    count = min(args.max_replicates, 100 * math.ceil(count * growth / 100))
    return Design(design.study, design.out, design.seed, count, design.salts)
