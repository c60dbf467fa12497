"""Write a journal's table from the stored summary, as LaTeX, Word, Markdown or CSV."""

import argparse
from functools import partial
from pathlib import Path

from simstudy.cli import arguments
lazy from simstudy.engine.published import current_description
lazy from simstudy.report.tables.files import content, write
lazy from simstudy.report.tables.of_study import study_sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    add = parser.add_argument
    add_list = partial(add, nargs="+", action="extend")
    add_list("--measures", metavar="MEASURE", help="in order; default: the main ones")
    add_list("--columns", metavar="FACTOR", help="what goes across; default: measure")
    add_list("--where", metavar="FACTOR=LEVEL", help="only the cells with these levels")
    add("--mcse", choices=["brackets", "footnote"], default="brackets", help="default: brackets")
    add("--caption", default="", metavar="TEXT")
    add("--to", type=Path, action="append", metavar="FILE", help=".tex, .docx, .md or .csv")


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor:
        current_description(supervisor)
    results = supervisor.results
    sheet = study_sheet(
        results, args.measures, args.columns, args.where or [], args.mcse, args.caption
    )
    for path in args.to or []:
        print(f"Table: {write(sheet, path)}")
    if not args.to:
        print(content(sheet, "md").decode(), end="")
    return 0
