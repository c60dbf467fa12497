"""Say what a run would compute, why, and roughly how long it would take."""

import argparse
import signal
import statistics

lazy from tqdm import tqdm

from simstudy.cli import arguments
lazy from simstudy.engine import tables
lazy from simstudy.engine.drawing import Drawing
lazy from simstudy.engine.pilot import Pilot
lazy from simstudy.engine.plan import Plan
lazy from simstudy.engine.pool import Pool
lazy from simstudy.engine.request import Unprepared
lazy from simstudy.engine.supervisor import CLUSTER
lazy from simstudy.store.claims import refuse_other_owner
lazy from simstudy.store.files import read_json

TRIAL_SECONDS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser, overrides=True)
    parser.add_argument(
        "--no-trial", action="store_true", help="call nothing: no setup, and no method to time it"
    )


def main(args: argparse.Namespace) -> int:
    with arguments.supervisor_of(args) as supervisor:
        refuse_other_owner(supervisor.results, supervisor.study.file)
        replicates, until = supervisor.replicates(args.seed, args.replicates)
        find = supervisor.stored_design if args.no_trial else supervisor.design
        if isinstance(design := find(args.seed, replicates), Unprepared):
            print(f"{supervisor.study.name}: {design.role} must run before the rest is known.")
            return 0
        plan = Plan(design)
        _print_runs(plan, None if args.no_trial else supervisor.pool)
        _print_outputs(plan, supervisor.pool, until)
    return 0


def _print_runs(plan: Plan, pool: Pool | None) -> None:
    name, total = plan.design.study.name, plan.design.size
    missing = sum(task.size for task in plan.missing)
    print(f"{name}: {total:,} runs, {total - missing:,} stored, {missing:,} to compute")
    for (generator, method, reason), count in plan.reasons().items():
        print(f"  {count:>{len(f'{missing:,}')},} of {method.name} on {generator.name}: {reason}")
    if missing and (seconds := _seconds(plan, pool)) is not None:
        rough = tqdm.format_interval(max(1, float(f"{seconds:.2g}")))
        print(f"Roughly {rough} ({'h:' * (rough.count(':') - 1)}min:s) of computing on one core.")


def _print_outputs(plan: Plan, pool: Pool, until: object) -> None:
    design = plan.design
    due = {"the data sets": bool(tables.data_due(design)), "the tables": tables.are_due(plan)}
    due["the figures and the report"] = (
        due["the tables"]
        or tables.description_of(plan, until) != read_json(design.results / "study.json")
        or Drawing(pool.loaded(), design.out).page_is_due()
    )
    names = [name for name, wanted in due.items() if wanted]
    print(f"To write: {', '.join(names)}." if names else "Nothing to do.")


def _seconds(plan: Plan, pool: Pool | None) -> float | None:
    """From stored timings of functions of the same names, else from a trial that is not kept."""
    timed: dict[tuple[str, str], list[tuple[float, int]]] = {}
    for block in (block for chunk in plan.chunks for block in chunk.blocks):
        pair = block.functions[0], block.functions[-1]
        timed.setdefault(pair, []).append((block.cost, block.size))
    wanted = [((str(g), str(m)), count) for (g, m, _), count in plan.reasons().items()]
    if all(pair in timed for pair, _ in wanted) and not plan.unscored:
        return sum(n * statistics.fmean(*zip(*timed[pair], strict=True)) for pair, n in wanted)
    if not pool:
        return None
    pilot = Pilot(plan, pool)
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(TRIAL_SECONDS)
    try:
        pilot.find_mistakes(keep_going=False)
        pilot.measure(CLUSTER.pilot_share, most_seconds=3)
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
