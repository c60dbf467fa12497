"""Recompute a sample of the stored runs, and compare them bit for bit."""

import argparse

from simstudy.cli import arguments
lazy from simstudy.engine.comparing import ROUNDING
lazy from simstudy.engine.verification import verify
lazy from simstudy.study.roles import whole_number

SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("--sample", type=int, default=50, metavar="N", help="runs (default: 50)")


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor:
        verdict = verify(supervisor, whole_number("--sample", args.sample, least=1))
    size, differences = verdict.size, verdict.differences
    real = [found for found in differences if not verdict.elsewhere]
    foreign = [found for found in differences if found not in real]
    print(f"{size - len(differences)} of {size} runs are bit-identical.")
    if real:
        print(f"Mismatch: {len(real)} differ, on the same kind of processor and BLAS.")
        print("Does a function draw from a generator of its own, or read a clock or a file?")
    if foreign:
        print(f"{len(foreign)} differ, but came from another processor or BLAS:")
        print(f"  there: {'; '.join(verdict.elsewhere)}\n  here:  {verdict.here}")
    large = [found for found in foreign if found.relative > ROUNDING]
    if large:
        print(
            f"{len(large)} of those differ by more than {ROUNDING:g}. An iterative fit can magnify"
        )
        print("rounding that much; to be sure, verify on the machine that made them.")
    for found in (real + large)[:SHOWN]:
        print(f"  row {found.row}: {found.name} was {found.then!r}, and is now {found.now!r}")
    return 1 if real else 2 if large else 0
