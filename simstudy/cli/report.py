"""Redraw the figures and the report from stored results, computing no run."""

import argparse

from simstudy.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)


def main(args: argparse.Namespace) -> int:
    from simstudy.engine.process import usable_cores

    with arguments.supervisor_of(args, usable_cores(), min(2, usable_cores())) as supervisor:
        from simstudy.engine.published import redraw

        redraw(supervisor)
    print(f"Report: {args.out / 'figures' / supervisor.study.name / 'report.html'}")
    return 0
