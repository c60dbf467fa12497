"""The arguments that name a study and its results."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy import storage
from simstudy.study.errors import StudyError

if TYPE_CHECKING:
    from simstudy.study.design import Design


def add_study(parser: argparse.ArgumentParser, overrides: bool = False) -> None:
    """STUDY and --out; with `overrides`, also --replicates and --seed."""
    parser.add_argument(
        "study", metavar="STUDY", help="a study file, or a shipped name such as esl"
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where results/ and figures/ are"
    )
    if overrides:
        parser.add_argument("--replicates", type=int, metavar="N", help="in place of the study's")
        parser.add_argument("--seed", type=int, metavar="S", help="in place of the study's")


def design_of(args: argparse.Namespace) -> "Design":
    """The design that the command line asks for."""
    from simstudy.study.code import source
    from simstudy.study.design import Design

    study = source.load(source.locate(args.study))
    return Design(study, args.out, getattr(args, "seed", None), getattr(args, "replicates", None))


def stored_design(args: argparse.Namespace) -> tuple["Design", dict[str, Any]]:
    """The design at the seed and replicates of its stored tables, and their description."""
    from simstudy.study.design import Design
    from simstudy.study.store import chunks, files

    design = design_of(args)
    description = files.read_json(path := design.results / "study.json")
    storage.refuse_newer(path, description)
    for table in (design.results / "runs.parquet", design.results / "summary.parquet"):
        if not description or not chunks.read_record(table):
            lost = table if description else path
            raise StudyError(f"{lost} is missing or damaged. `simstudy run` will write it.")
    return Design(
        design.study, args.out, description["seed"], description["replicates"]
    ), description
