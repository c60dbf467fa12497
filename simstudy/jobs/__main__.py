"""One Snakemake job: `python -m simstudy.jobs STEP ORDER [options]`."""

import argparse
import sys
from contextlib import suppress
from time import monotonic

from simstudy.jobs import figures
from simstudy.jobs.order import FOLDER, Order
from simstudy.process import collect_garbage_rarely
from simstudy.study import steps
from simstudy.study.errors import StudyError, explain
from simstudy.study.plan import Plan
from simstudy.study.store import files


def pilot(order: Order, args: argparse.Namespace) -> None:
    """Write the list of jobs. A mistake is written in its place: a retry would not mend it."""
    pace = steps.CLUSTER if args.cluster else steps.LOCAL
    pace = pace._replace(minutes=order.minutes or pace.minutes)
    plan = Plan(order.design())
    try:
        jobs, peak_mb = steps.pilot(plan, pace, args.cores, order.keep_going, args.retries > 0)
    except StudyError as mistake:
        files.write_json(order.folder / "jobs.json", {"mistake": str(mistake)})
        return
    for number, job in enumerate(jobs):
        order.write_tasks(number, job.tasks)
    left = sum(task.size for job in jobs for task in job.tasks)
    (order.folder / "progress-pilot").write_text(str(order.missing - left))
    found = {"seconds": [job.seconds for job in jobs], "peak_mb": peak_mb}
    files.write_json(order.folder / "jobs.json", found)


def chunk(order: Order, args: argparse.Namespace) -> None:
    """Compute one job's tasks, and say now and then how far it is."""
    done, told = 0, 0.0

    def advance(runs: int) -> None:
        nonlocal done, told
        done += runs
        if monotonic() - told > 0.5 or not runs:
            (order.folder / f"progress-{args.job}").write_text(str(done))
            told = monotonic()

    steps.compute(order.design(), order.tasks(args.job), advance, args.retries > 0)
    advance(0)


def tables(order: Order, _: argparse.Namespace) -> None:
    """Collect the chunks, and count the failures."""
    from simstudy.study.failures import failure_notice

    steps.collect(Plan(design := order.design()))
    print(failure_notice(design) or "No run failed.", file=sys.stderr)


STEPS = {
    "pilot": pilot,
    "chunk": chunk,
    "data": lambda order, _: steps.store_data(order.design()),
    "tables": tables,
    "report": lambda order, _: figures.draw(order.design()),
}


def main() -> int:
    """Take the step. A failure is also left in the order's folder, for the command to show."""
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("order")
    for name in ("--job", "--cores", "--cluster", "--retries"):
        parser.add_argument(name, type=int, default=0)
    args = parser.parse_args()
    problem = FOLDER / args.order / f"problem-{args.step}-{args.job}"
    try:
        problem.unlink(missing_ok=True)
        STEPS[args.step](Order.read(args.order), args)
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        print(explain(error), file=sys.stderr)
        with suppress(OSError):
            problem.write_text(explain(error))
        return 1
    return 0


if __name__ == "__main__":
    collect_garbage_rarely()
    sys.exit(main())
