"""Redraw the figures and the report from stored results, computing no run."""

import argparse

from simstudy.cli import arguments
lazy from simstudy.engine.process import usable_cores
lazy from simstudy.engine.published import redraw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args, usable_cores(), min(2, usable_cores())) as supervisor:
        redraw(supervisor)
    print(f"Report: {args.out / 'figures' / supervisor.study.name / 'report.html'}")
    return 0
