"""`--until`: adding replicates in rounds until the Monte Carlo errors are small enough."""

import argparse
import math
import sys
from collections.abc import Iterable

lazy import pandas as pd

from simstudy.measures import MEASURES
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError, suggest
lazy from simstudy.analysis import precise

RULES = ("pilot", "fit", "generate", "collect", "plot", "report")


def targets_of(args: argparse.Namespace) -> dict[str, float]:
    """The MCSE wanted for each measure. An --until with a rule's name is Snakemake's own."""
    targets = {}
    for given in (part for text in args.until for part in text.split(",")):
        name, equals, value = given.partition("=")
        if not equals and name in RULES:
            args.snakemake += ["--until", name]
            continue
        try:
            targets[name.strip()] = float(value)
        except ValueError:
            targets[name.strip()] = math.nan
        if not targets[name.strip()] > 0:
            raise StudyError(
                f"--until needs a measure and its MCSE, as coverage=0.005, not {given!r}."
            )
    return targets


def check_measures(targets: Iterable[str], study: Definition, flag: str = "--until") -> None:
    """Catch a slip before the first round. Which measures apply is known only after it."""
    stems = [*MEASURES, *(role.name for role in study.all("metric", "measure"))]
    for name in targets:
        if not name.startswith((*stems, "estimate_")):
            raise StudyError(f"{flag}: there is no measure {name!r}. {suggest(name, stems)}")


def next_round(
    summary: pd.DataFrame, count: int, targets: dict[str, float], most: int
) -> int | None:
    """The replicates of the next round, which depend on the numbers alone; None for no more."""
    judged = precise(summary, targets)
    short = judged[~judged["precise"]]
    if judged.empty:
        raise StudyError("--until has nothing to go by: every run failed.")
    if short.empty:
        print(f"The target is met with {count:,} replicates.", file=sys.stderr)
        return None
    worst = short.loc[(short["mcse"] / short["target"]).idxmax()]
    state = f"{count:,} replicates, the MCSE of {worst['measure']} is up to {worst['mcse']:.2g}"
    if count >= most:
        print(f"The target is NOT met: at the cap of {state}.", file=sys.stderr)
        return None
    print(f"With {state}; adding more.", file=sys.stderr)
    growth = min(8.0, 1.05 * (worst["mcse"] / worst["target"]) ** 2)
    return min(most, 100 * math.ceil(count * growth / 100))
