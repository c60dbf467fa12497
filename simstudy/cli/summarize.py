"""Summarize a table of simulation results that was made elsewhere."""

import argparse
import math
import re
import sys
from pathlib import Path
from typing import Any

OUTPUTS = {
    ("--estimate",): "the estimates",
    ("--se",): "their standard errors",
    ("--se-df", "--df"): "degrees of freedom, for t intervals",
    ("--lower",): "lower confidence limits",
    ("--upper",): "upper confidence limits",
    ("--p-value",): "p-values",
}
MAX_CELLS_SHOWN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # Else -1e-3 is taken for a flag.
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV or Parquet, a row a run")
    columns = parser.add_argument_group("columns")
    for flags, meaning in OUTPUTS.items():
        columns.add_argument(*flags, metavar="COLUMN", help=meaning)
    columns.add_argument("--truth", type=_number_or_name, help="a number, or a column")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    columns.add_argument("--metric", **several, help="other numbers to average")
    columns.add_argument("--by", **several, help="the method and the factors")
    pairs = parser.add_argument_group("comparisons")
    pairs.add_argument("--reference", metavar="METHOD", help="default: the first in sorted order")
    pairs.add_argument("--compare", **several, help="what tells methods apart (default: method)")
    pairs.add_argument("--replicate", metavar="COLUMN", help="what identifies the data set")
    pairs.add_argument("--start", metavar="COLUMN", help="what numbers the runs on one data set")
    pairs.add_argument(
        "--unpaired", action="store_true", help="every row has its own data set: compare nothing"
    )
    parser.add_argument("--level", type=float, default=0.95, help="of intervals (default: 0.95)")
    parser.add_argument("--null", type=float, default=0.0, help="tested for power (default: 0)")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="point or comma")
    parser.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write it as .csv or .parquet")


def main(args: argparse.Namespace) -> int:
    _check(args)
    from simstudy.analysis import format_summary, summarize
    from simstudy.cli.imported import read_runs
    from simstudy.cli.pairing import pair
    from simstudy.cli.tables import check_output, write_table

    if args.out:
        check_output(args.out, args.file)
    table = read_runs(args)
    options = pair(table, args)
    runs, by = table.runs, table.by
    if "estimand" in by and not table.metrics:
        options["estimates"], runs = runs, runs.iloc[:0]
        by = [name for name in by if name != "estimand"]
    summary = summarize(
        runs, by, metrics=table.metrics, level=args.level, null=args.null, **options
    )
    if args.out:
        write_table(summary, args.out)
        table.notes.append(f"Wrote {args.out}.")
    text = format_summary(summary, max_rows=MAX_CELLS_SHOWN)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    for note in table.notes:
        print(note, file=sys.stderr)
    return 0


def _number_or_name(text: str) -> float | str:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return text


def _check(args: argparse.Namespace) -> None:
    if not 0 < args.level < 1:
        raise ValueError(f"--level must lie between 0 and 1, such as 0.95, not {args.level:g}.")
    if any(isinstance(x, float) and not math.isfinite(x) for x in (args.truth, args.null)):
        raise ValueError("--truth and --null must be finite.")
    if (args.lower is None) != (args.upper is None):
        raise ValueError("--lower and --upper go together.")
    if args.se_df and not args.se:
        raise ValueError("--df needs --se.")
    if args.unpaired and (args.reference or args.compare or args.replicate or args.start):
        raise ValueError("--unpaired excludes --reference, --compare, --replicate and --start.")
    if args.reference and not args.by + args.compare:
        raise ValueError("--reference needs --by, with the column that names the method.")
