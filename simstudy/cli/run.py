"""Compute what is missing, then summarise and report.

Any other flag goes to Snakemake.
"""

import argparse
import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import pyarrow.parquet as pq

from simstudy.cli import arguments, until
from simstudy.study.errors import StudyError
from simstudy.study.places import locate
lazy from simstudy.analysis import format_overview
lazy from simstudy.cli.launch import Launch
lazy from simstudy.engine.drawing import Drawing
lazy from simstudy.engine.failures import failure_notice
lazy from simstudy.engine.process import usable_cores
lazy from simstudy.engine.supervisor import Supervisor, Wishes
lazy from simstudy.store.files import read_json
lazy from simstudy.workflow.settings import check_minutes

# Brings the tables up to date, at a number of replicates and with a record of --until.
# It is told whether this is the first round, and returns False if it was told to stop short.
Round = Callable[[int | None, Any, bool], bool]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser, overrides=True)
    add = parser.add_argument
    add("-j", "--jobs", metavar="N", help="jobs at once (default: all cores; on Slurm, 100)")
    add("-k", "--keep-going", action="store_true", help="go on though a method always fails")
    add("-F", "--forceall", action="store_true", help="compute every run afresh")
    add("--retry-failed", action="store_true", help="compute the failed runs again")
    add("--no-check", action="store_true", help="reuse stored runs without recomputing a few")
    add("--no-report", action="store_true", help="stop at summary.parquet")
    add(
        "--until",
        action="append",
        default=[],
        metavar="MEASURE=MCSE",
        help="add replicates until so precise",
    )
    add("--max-replicates", type=int, default=100_000, metavar="N", help="for --until (100000)")
    add("--minutes", type=float, metavar="M", help="the work in one job on a cluster (default: 10)")
    add("--slurm", action="store_true", help="submit the jobs to Slurm")
    add("--account", help="the Slurm account")
    add("--partition", help="the Slurm partition")
    add("--slurm-status-command", help=argparse.SUPPRESS)  # The executor asks both, as needed.
    add("-d", "--directory", metavar="DIR", help="work in this folder")


def main(args: argparse.Namespace) -> int:
    targets = until.targets_of(args)
    check_minutes(args.minutes)
    if args.directory:
        args.study = str(locate(args.study))
        Path(args.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(args.directory)
    return (_with_snakemake if args.slurm or args.snakemake else _here)(args, targets)


def _here(args: argparse.Namespace, targets: dict[str, float]) -> int:
    """In one pool of workers. Snakemake would add a second to start, and nothing else."""
    jobs = jobs_of(args.jobs)
    with arguments.supervisor_of(args, jobs, ahead=2) as supervisor, supervisor.claim():
        threading.Thread(target=import_for_the_summary, daemon=True).start()
        worked = False

        def update(replicates: int | None, record: Any, first: bool) -> bool:
            nonlocal worked
            wishes = Wishes(args.keep_going, not args.no_check, args.forceall, args.retry_failed)
            wishes = wishes if first else Wishes(args.keep_going, check=False)
            design = supervisor.design(args.seed, replicates, wishes)
            worked |= supervisor.update(design, wishes, record, not (args.no_report or targets))
            return True

        _rounds(supervisor, args, targets, update)
        drawing = None if args.no_report else Drawing(supervisor.pool.loaded(), args.out)
        to_draw = drawing is not None and (args.forceall or drawing.page_is_due())
        if not (worked or to_draw):
            print(f"{supervisor.study.name}: nothing to do.", file=sys.stderr)
        _print_summary(supervisor)
        if drawing and to_draw:
            drawing.publish(supervisor.pool, afresh=args.forceall)
        _print_report(supervisor, args)
    return 0


def _with_snakemake(args: argparse.Namespace, targets: dict[str, float]) -> int:
    launch = Launch(args)
    with arguments.supervisor_of(args) as supervisor:
        supervisor.pool[0].close()  # It was needed only for the study's name and settings.

        def update(replicates: int | None, record: Any, first: bool) -> bool:
            return launch(supervisor.study, replicates, record, first, report=not targets)

        done = _rounds(supervisor, args, targets, update)
        if done and targets and not args.no_report:
            done = launch(supervisor.study, _stored(supervisor)["replicates"], targets, False, True)
        if done:
            _print_summary(supervisor)
            _print_report(supervisor, args)
    return 0


def _rounds(
    supervisor: Supervisor, args: argparse.Namespace, targets: dict[str, float], update: Round
) -> bool:
    until.check_measures(targets, supervisor.study)
    replicates, record = args.replicates, targets
    if not targets:
        replicates, record = supervisor.replicates(args.seed, args.replicates)
    done = update(supervisor.study.replicates if replicates is None else replicates, record, True)
    while done and targets:
        count = _stored(supervisor)["replicates"]
        if not (
            more := until.next_round(_summary(supervisor), count, targets, args.max_replicates)
        ):
            break
        done = update(more, record, False)
    return done


def jobs_of(given: str | None) -> int:
    """The number of workers that -j asks for."""
    if given not in (None, "all", "unlimited") and not (str(given).isdigit() and int(str(given))):
        raise StudyError(f"-j needs a whole number, at least 1, not {given!r}.")
    return min(int(given), usable_cores()) if given and given.isdigit() else usable_cores()


def import_for_the_summary() -> None:
    """This takes as long as a small study does, so it is done while the workers compute."""
    for module in (
        "simstudy.engine.collect",
        "simstudy.analysis.summary",
        "simstudy.analysis.text",
    ):
        import_module(module)


def _stored(supervisor: Supervisor) -> dict[str, Any]:
    return dict(read_json(supervisor.results / "study.json"))


def _summary(supervisor: Supervisor) -> pd.DataFrame:
    with pq.ParquetFile(supervisor.results / "summary.parquet") as file:
        return file.read(use_threads=False).to_pandas(integer_object_nulls=True)


def _print_summary(supervisor: Supervisor) -> None:
    study, summary = supervisor.study, _summary(supervisor)
    factors = (name for role in study.all("step", "method") for name in role.factors)
    overview = format_overview(
        summary,
        compare=[name for name in dict.fromkeys(["method", *factors]) if name in summary],
        level=study.level,
        metrics=[role.name for role in study.all("metric", "measure")],
    )
    print(f"{overview}\n\n{failure_notice(study, supervisor.out) or 'No run failed.'}")
    print(f"Results: {supervisor.results}", flush=True)


def _print_report(supervisor: Supervisor, args: argparse.Namespace) -> None:
    if not args.no_report:
        print(f"Report:  {args.out / 'figures' / supervisor.study.name / 'report.html'}")
