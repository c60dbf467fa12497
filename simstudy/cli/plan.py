"""Say what a run would compute, why, and roughly how long it would take."""

import argparse
import signal
import statistics
from typing import TYPE_CHECKING

from simstudy.cli import arguments

if TYPE_CHECKING:
    from simstudy.study.plan import Plan

TRIAL_SECONDS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser, overrides=True)
    parser.add_argument(
        "--no-trial", action="store_true", help="do not try a method that has never been timed"
    )


def main(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from simstudy.jobs import figures
    from simstudy.study import steps
    from simstudy.study.plan import Plan

    design = arguments.design_of(args)
    plan = Plan(design)
    total = sum(map(len, design.grid)) * design.replicates
    missing = sum(task.size for task in plan.missing)
    print(
        f"{design.study.name}: {total:,} runs, {total - missing:,} stored, {missing:,} to compute"
    )
    for (generator, method, reason), count in plan.reasons().items():
        print(f"  {count:>{len(f'{missing:,}')},} of {method.name} on {generator.name}: {reason}")
    if missing and (seconds := _seconds(plan, trial=not args.no_trial)) is not None:
        rough = tqdm.format_interval(max(1, float(f"{seconds:.2g}")))
        print(f"Roughly {rough} ({'h:' * (rough.count(':') - 1)}min:s) of computing on one core.")
    due = {"the data sets": steps.data_is_due(design), "the tables": steps.tables_are_due(plan)}
    due["the figures and the report"] = due["the tables"] or figures.are_due(design)
    names = [name for name, wanted in due.items() if wanted]
    print(f"To write: {', '.join(names)}." if names else "Nothing to do.")
    return 0


def _seconds(plan: "Plan", trial: bool) -> float | None:
    """From stored timings of functions of the same names, else from a trial that is not kept."""
    from simstudy.study import steps
    from simstudy.study.pilot import Pilot
    from simstudy.study.running.worker import Worker

    timed: dict[tuple[str, str], list[tuple[float, int]]] = {}
    for block in (block for chunk in plan.chunks for block in chunk.blocks):
        timed.setdefault((block.generator, block.method), []).append((block.cost, block.size))
    wanted = [((g.name, m.name), count) for (g, m, _), count in plan.reasons().items()]
    if all(pair in timed for pair, _ in wanted):
        return sum(n * statistics.fmean(*zip(*timed[pair], strict=True)) for pair, n in wanted)
    if not trial:
        return None
    with Worker(plan.design) as worker:
        pilot = Pilot(plan, worker)
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(TRIAL_SECONDS)
        try:
            pilot.check(keep_going=False)
            pilot.measure(steps.CLUSTER.pilot_share, most_seconds=3)
        except _TooSlow:
            print(f"The time is unknown: the first runs alone take over {TRIAL_SECONDS} s.")
            return None
        finally:
            signal.alarm(0)
    return sum(map(pilot.costs.of, plan.missing))


class _TooSlow(Exception):
    pass


def _give_up(*_: object) -> None:
    raise _TooSlow
