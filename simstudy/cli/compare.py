"""Paired differences in a measure, between methods or between the levels of a factor."""

import argparse

from simstudy.cli import arguments
lazy from simstudy.engine import paired
lazy from simstudy.engine.published import current_description


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("measure", metavar="MEASURE", help="a measure, a metric or an output")
    parser.add_argument("--between", default="method", metavar="FACTOR", help="default: method")


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor:
        asked = (
            supervisor.results.absolute(),
            current_description(supervisor),
            args.measure,
            args.between,
        )
        if supervisor.study.all("measure"):
            print(supervisor.pool[0].ask("call", "simstudy.engine.paired:comparison", *asked))
        else:
            print(paired.comparison(supervisor.study, *asked))
    return 0
