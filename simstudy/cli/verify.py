"""Recompute a sample of the stored runs, and compare them bit for bit."""

import argparse

from simstudy.cli import arguments
from simstudy.study.errors import StudyError

SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("--sample", type=int, default=50, metavar="N", help="runs (default: 50)")


def main(args: argparse.Namespace) -> int:
    from simstudy.study.code.packages import machine
    from simstudy.study.plan import Plan
    from simstudy.study.recheck import ROUNDING, recheck
    from simstudy.study.roles import whole_number
    from simstudy.study.store.files import Stamp

    design, _ = arguments.stored_design(args)
    plan, stamp = Plan(design), Stamp(design.results, "tables")
    for path in stamp.damaged():
        raise StudyError(f"Mismatch: {path} has been changed or removed since it was written.")
    for (*_, reason), _ in (reasons := plan.reasons()).most_common(1):
        count = reasons.total()
        raise StudyError(
            f"{count:,} runs of the study as it is now are not stored ({reason}). Run it first."
        )
    size, differences = recheck(plan, whole_number("--sample", args.sample, least=1))
    real = [found for found in differences if found.machine == machine()]
    foreign = [found for found in differences if found not in real]
    print(f"{size - len(differences)} of {size} runs are bit-identical.")
    if real:
        print(f"Mismatch: {len(real)} differ, on the same kind of processor and BLAS.")
        print("Does a function draw from a generator of its own, or read a clock or a file?")
    if foreign:
        theirs = {", ".join(found.machine.values()) for found in foreign}
        print(f"{len(foreign)} differ, but came from another processor or BLAS:")
        print(f"  there: {'; '.join(sorted(theirs))}\n  here:  {', '.join(machine().values())}")
    large = [found for found in foreign if found.relative > ROUNDING]
    if large:
        print(
            f"{len(large)} of those differ by more than {ROUNDING:g}. An iterative fit can magnify"
        )
        print("rounding that much; to be sure, verify on the machine that made them.")
    for found in (real + large)[:SHOWN]:
        print(f"  row {found.row}: {found.name} was {found.stored!r}, and is now {found.fresh!r}")
    return 1 if real else 2 if large else 0
