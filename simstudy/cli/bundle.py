"""Pack a study, its data, its tables and its report into one zip, for another person."""

import argparse
from pathlib import Path

from simstudy.cli import arguments
lazy from simstudy.engine.bundling import bundle
lazy from simstudy.engine.process import usable_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("--to", type=Path, metavar="FILE.zip", help="default: the study's name")


def main(args: argparse.Namespace) -> int:
    if args.to and (args.to.suffix.lower() != ".zip" or args.to.is_dir()):
        raise ValueError(f"--to must name a file that ends in .zip, not {args.to}.")
    with arguments.supervisor_of(args, usable_cores()) as supervisor:
        target = args.to or Path(f"{supervisor.study.name}.zip")
        packed = bundle(supervisor, target)
    for name, size in packed.sizes.items():
        print(f"{size:>13,}  {name}")
    print(f"Bundle: {target} ({len(packed.sizes)} files, {target.stat().st_size:,} bytes)")
    if packed.variables:
        names = ", ".join(packed.variables)
        print(f"The study reads {names} from the environment. No value is in the bundle.")
    return 0
