"""One Snakemake job: `python -m simstudy.workflow STEP OUT STUDY [NAME] [--ticket TICKET]`."""

import argparse
import os
import signal
import sys
from multiprocessing.connection import Client
from pathlib import Path

from simstudy.process import collect_garbage_rarely
from simstudy.workflow import SERVICE
lazy from simstudy.engine.process import WorkerProcess
lazy from simstudy.workflow import jobs

# How many workers each step is sure to need.
STEPS = {"pilot": 2, "fit": 1, "generate": 1, "collect": 0, "table": 0, "plot": 1, "report": 1}


def main() -> int:
    """Have the step taken: by a local Snakemake's workers, or else in this process."""
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("out", type=Path)
    parser.add_argument("study")
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--ticket")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--attempt", type=int, default=1)
    args = parser.parse_args()
    status = _ask_service(args) if SERVICE in os.environ else None
    return _take_here(args) if status is None else status


def _ask_service(args: argparse.Namespace) -> int | None:
    """The step's exit status; None if the service does not have this study."""
    try:
        with Client(os.environ[SERVICE]) as service:
            service.send((args, Path.cwd(), max(STEPS[args.step], args.jobs)))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: service.send("stop"))
            return service.recv()
    except EOFError, OSError:  # Snakemake has ended.
        return 1


def _take_here(args: argparse.Namespace) -> int:
    collect_garbage_rarely()
    started = [WorkerProcess() for _ in range(STEPS[args.step])]
    return jobs.take(
        args, lambda ticket: ticket.pool(min(args.jobs, ticket.cores), started, args.attempt)
    )


if __name__ == "__main__":
    sys.exit(main())
