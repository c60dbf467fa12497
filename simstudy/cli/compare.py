"""Paired differences in a metric, between methods or between the levels of a factor."""

import argparse

from simstudy.cli import arguments
from simstudy.study.errors import StudyError, suggest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("metric", metavar="METRIC", help="a metric, a numeric output, or mse")
    parser.add_argument("--between", default="method", metavar="FACTOR", help="default: method")


def main(args: argparse.Namespace) -> int:
    import pandas as pd

    from simstudy.analysis import format_estimate, paired_differences

    design, description = arguments.stored_design(args)
    of_data, of_methods = (
        list(
            dict.fromkeys([kind, *(name for f in description[f"{kind}s"] for name in f["factors"])])
        )
        for kind in ("generator", "method")
    )
    if args.between not in (by := [*of_data, *of_methods]):
        raise StudyError(f"There is no factor {args.between!r}. {suggest(args.between, by)}")
    between = {"generator": of_data, "method": of_methods}.get(args.between, [args.between])
    runs = pd.read_parquet(design.results / "runs.parquet", dtype_backend="numpy_nullable")
    if args.metric not in runs and (estimates := design.results / "estimates.parquet").exists():
        runs, by = pd.read_parquet(estimates, dtype_backend="numpy_nullable"), [*by, "estimand"]
    table = paired_differences(runs.dropna(subset=between[:1]), args.metric, between, by=by)
    table = table[table["n_ok"] + table["n_failed"] > 0].dropna(axis="columns", how="all")
    if table.empty:
        raise StudyError(
            f"No two levels of {args.between!r} share a replicate with {args.metric!r}."
        )
    shown = table.drop(columns=["value", "mcse"], errors="ignore").astype(object).fillna("")
    pairs = table.reindex(columns=["value", "mcse"]).itertuples(index=False)
    shown.insert(
        len(shown.columns) - 2, "difference (MCSE)", [format_estimate(*pair) for pair in pairs]
    )
    print(shown.to_string(index=False))
    return 0
