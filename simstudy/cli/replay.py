"""Rerun one row of runs.parquet alone, and show its outputs or its traceback."""

import argparse

from simstudy.cli import arguments
lazy from simstudy.engine import comparing, published, replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("--row", type=int, required=True, metavar="N", help="counted from 0")
    parser.add_argument(
        "--pdb", action="store_true", help="debug where it raises, or else from the method's start"
    )


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor:
        stored = published.stored_description(supervisor)
        design = supervisor.design(stored["seed"], stored["replicates"])
        run = replay.run_in_row(design, args.row)
        if cause := published.mismatch(supervisor, stored):
            print(f"The stored results may differ from this run: {cause}.")
        print(run.label(design), flush=True)
        piece = comparing.compute(supervisor.pool[0], design, run)
    for (source, name, estimand), value in comparing.outputs_of(piece.columns).items():
        if source not in ("problem", "hidden") and name not in ("run_status", "run_message"):
            shown = source if source == "warning" else f"{name}[{estimand}]" if estimand else name
            print(f"  {shown} = {value}")
    failures = piece.failures.get(0, [])
    for failure in failures:
        print(f"{failure.traceback}\n{failure.status}: {failure.message}".lstrip())
    if not failures:
        print("ok")
    if args.pdb:
        replay.debug(design, run, failures[0] if failures else None)
    return 1 if failures else 0
