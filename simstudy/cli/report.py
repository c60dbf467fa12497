"""Redraw the figures and the report from stored results, computing no run."""

import argparse
import sys

from simstudy.cli import arguments

MISMATCH = "These results no longer match the study: {}."
AS_IT_WAS = " The design below is the one that produced them."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)


def main(args: argparse.Namespace) -> int:
    from simstudy.jobs import figures
    from simstudy.study.description import mismatch, wording
    from simstudy.study.store import files

    design, description = arguments.stored_design(args)
    notice = (cause := mismatch(design, description)) and MISMATCH.format(cause)
    with files.lock(design.results):
        if notice:
            print(notice, file=sys.stderr)
        elif (reworded := description | wording(design.study)) != description:
            files.write_json(design.results / "study.json", reworded)
        figures.draw(design, notice and notice + AS_IT_WAS)
    print(f"Report: {design.figures / 'report.html'}")
    return 0
