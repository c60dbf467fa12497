"""Find the level of a factor at which a measure reaches a target, such as a sample size.

The runs are stored like any others. The study's own tables stay as they are.
"""

import argparse
import math
import threading
from pathlib import Path

lazy import pandas as pd

from simstudy.cli import arguments, run, until
from simstudy.measures import describe
from simstudy.study.checks import factors
from simstudy.study.errors import StudyError, suggest
from simstudy.study.roles import whole_number
lazy from simstudy.analysis.crossing import Span
lazy from simstudy.analysis.search import Goal
lazy from simstudy.engine.probing import Prober
lazy from simstudy.engine.solving import solve
lazy from simstudy.foreign.export import write_table
lazy from simstudy.study.definition import Definition

LARGEST_WHOLE = 10**12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    add = parser.add_argument
    add("--vary", required=True, metavar="FACTOR=LOW:HIGH", help="such as n=10:500")
    add("--target", required=True, metavar="MEASURE=VALUE", help="such as power=0.8")
    add("--replicates", type=int, default=10_000, metavar="N", help="at the solution (10000)")
    add("--seed", type=int, metavar="S", help="in place of the study's")
    add("--out-table", type=Path, metavar="FILE", help="also write a .csv or .parquet file")
    add("-j", "--jobs", metavar="N", help="workers at once (default: all cores)")
    add("-k", "--keep-going", action="store_true", help="go on though a method always fails")


def main(args: argparse.Namespace) -> int:
    factor, low, high = _range(args.vary)
    measure, target = _target(args.target)
    whole_number("--replicates", args.replicates, least=20)
    if args.out_table and args.out_table.suffix.lower() not in (".csv", ".parquet"):
        raise StudyError(f"--out-table must end in .csv or .parquet, not {args.out_table.name!r}.")
    with arguments.supervisor_of(args, run.jobs_of(args.jobs), ahead=2) as supervisor:
        threading.Thread(target=run.import_for_the_summary, daemon=True).start()
        study = supervisor.study
        until.check_measures([measure], study, "--target")
        goal = _goal(study, factor, low, high, measure, target, args.replicates)
        if args.out_table and supervisor.results.resolve() in args.out_table.resolve().parents:
            _refuse_own_table(args.out_table)
        with supervisor.claim():
            table = solve(Prober(supervisor, factor, measure, args.seed, args.keep_going), goal)
    level = f"The first whole {factor}" if goal.span.whole else f"The {factor}"
    print(f"{level} at which {measure} reaches {target:g}, with its 95% Monte Carlo interval:\n")
    print(_text(table))
    if args.out_table:
        write_table(table, args.out_table)
    return 0


def _refuse_own_table(path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        raise StudyError(f"--out-table {path} lies among the study's own tables. Put it elsewhere.")


def _number(text: str) -> float:
    """An int if it is whole and written without a point; NaN if it is no finite number."""
    try:
        number = float(text)
    except ValueError:
        return math.nan
    if not math.isfinite(number):
        return math.nan
    return int(number) if number.is_integer() and "." not in text else number


def _range(text: str) -> tuple[str, float, float]:
    factor, _, bounds = text.partition("=")
    low, _, high = bounds.partition(":")
    if not _number(low) < _number(high):
        raise StudyError(f"--vary needs a factor and a rising range, as n=10:500, not {text!r}.")
    return factor.strip(), _number(low), _number(high)


def _target(text: str) -> tuple[str, float]:
    measure, _, value = text.rpartition("=")
    if not measure.strip() or math.isnan(_number(value)):
        raise StudyError(f"--target needs a measure and its value, as power=0.8, not {text!r}.")
    return measure.strip(), _number(value)


def _goal(
    study: Definition,
    factor: str,
    low: float,
    high: float,
    measure: str,
    target: float,
    replicates: int,
) -> Goal:
    known = factors(study, "generator", "step", "method")
    if factor not in known:
        raise StudyError(f"--vary: there is no factor {factor!r}. {suggest(factor, known)}")
    declared = [x for x in known[factor] if isinstance(x, int | float) and not isinstance(x, bool)]
    if not declared:
        raise StudyError(f"--vary needs a numeric factor, but no level of {factor!r} is a number.")
    proportion = describe(measure, [r.name for r in study.all("metric", "measure")]).proportion
    if proportion and not 0 < target < 1:
        raise StudyError(f"--target: {measure} is a share, so it needs a value between 0 and 1.")
    finite = sorted({level for level in declared if math.isfinite(level)})
    whole = isinstance(low, int) and isinstance(high, int) and all(x == int(x) for x in finite)
    if whole and max(-low, high) > LARGEST_WHOLE:
        raise StudyError(f"--vary: the limit for a whole-number factor is {LARGEST_WHOLE:,}.")
    kind = int if whole else float
    span = Span(kind(low), kind(high), whole)
    return Goal(span, target, replicates, proportion, tuple(map(kind, finite)))


def _text(table: pd.DataFrame) -> str:
    """The table, with its notes numbered below it."""
    notes = [note for note in dict.fromkeys(table["note"]) if note]
    shown = table.astype(object).where(table.notna(), "")
    shown["note"] = [f"[{notes.index(note) + 1}]" if note else "" for note in table["note"]]
    lines = shown.drop(columns=[] if notes else "note").to_string(index=False).splitlines()
    below = [f"[{number}] {note}" for number, note in enumerate(notes, 1)]
    return "\n".join([*map(str.rstrip, lines), *[""] * bool(notes), *below])
