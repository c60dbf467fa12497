"""The arguments that name a study and its results, and the workers that load that study."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simstudy.study.places import locate
lazy from simstudy.engine.origin import Origin
lazy from simstudy.engine.pool import Pool, interruptible
lazy from simstudy.engine.process import WorkerProcess
lazy from simstudy.engine.supervisor import Supervisor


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


@contextmanager
def supervisor_of(args: argparse.Namespace, jobs: int = 1, ahead: int = 1) -> Iterator[Supervisor]:
    """A supervisor for the study. `ahead` workers start while this process is still importing."""
    origin = Origin(locate(args.study))
    started = [WorkerProcess() for _ in range(ahead)]
    with interruptible(), Pool(origin, jobs, started=started) as pool:
        yield Supervisor(pool, args.out)
