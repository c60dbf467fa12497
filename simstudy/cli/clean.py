"""Delete the chunks that the study file, as it is now, can no longer use.

Those of other seeds and of further replicates are kept.
"""

import argparse

from simstudy.cli import arguments
lazy from simstudy.engine.cleaning import superseded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say what would go")


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor, supervisor.claim():
        spare = superseded(supervisor)
        size = sum(path.stat().st_size for path in spare)
        for path in () if args.dry_run else spare:
            path.unlink()
    verb = "Would delete" if args.dry_run else "Deleted"
    print(f"{verb} {len(spare):,} superseded files ({size / 1e6:,.1f} MB) in {supervisor.results}.")
    return 0
