"""One Snakemake job: `python -m simstudy.workflow STEP OUT STUDY [NAME] [--ticket TICKET]`."""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from simstudy.engine.process import WorkerProcess, follow
from simstudy.process import collect_garbage_rarely
from simstudy.study.errors import explain

# How many workers each step is sure to need.
STEPS = {"pilot": 2, "fit": 1, "generate": 1, "collect": 0, "table": 0, "plot": 1, "report": 1}
TICKET_LATENCY = 60  # Seconds for a ticket to appear on a node.


def main() -> int:
    """Take the step. A failure is also left in the ticket's folder, for the command to show."""
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("out", type=Path)
    parser.add_argument("study")
    parser.add_argument("name", nargs="?", default="")
    parser.add_argument("--ticket")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--attempt", type=int, default=1)
    args = parser.parse_args()
    started = [WorkerProcess() for _ in range(STEPS[args.step])]

    from simstudy.engine.pool import interruptible
    from simstudy.engine.supervisor import Supervisor
    from simstudy.workflow import jobs, marks
    from simstudy.workflow.ticket import Ticket, work_folder

    problem = None
    try:
        name = args.ticket or os.environ.get(marks.TICKET)
        latency = TICKET_LATENCY if marks.TICKET in os.environ else 0
        ticket = Ticket.read(work_folder(args.out, args.study), name, latency)
        problem = ticket.folder / f"problem-{args.step}-{args.name}"
        problem.unlink(missing_ok=True)
        cores = min(args.jobs, ticket.cores)
        with interruptible(), ticket.pool(cores, started, args.attempt) as pool:
            if ticket.controller:
                follow(ticket.controller, signal.SIGTERM)
            getattr(jobs, args.step)(Supervisor(pool, ticket.out, ticket.token), ticket, args.name)
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        print(explain(error), file=sys.stderr)
        with suppress(OSError):
            if problem:
                problem.write_text(explain(error))
        return 1
    return 0


if __name__ == "__main__":
    collect_garbage_rarely()
    sys.exit(main())
