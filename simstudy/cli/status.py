"""Show a run's progress, its failures and a summary so far, from any shell."""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import psutil
lazy import pyarrow.parquet as pq

from simstudy.cli import arguments
from simstudy.study.errors import StudyError
from simstudy.study.places import argument_for, locate
lazy from simstudy import storage
lazy from simstudy.analysis import format_overview
lazy from simstudy.engine import slurm, underway
lazy from simstudy.engine.failures import failure_notice
lazy from simstudy.engine.interim import Interim
lazy from simstudy.store import chunks, files
lazy from simstudy.study.definition import Definition

MOST_KINDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)


def main(args: argparse.Namespace) -> int:
    results, file = _results_of(args)
    going, note = _print_activity(results), underway.read(results)
    if note:
        with tempfile.TemporaryDirectory() as folder:
            interim = Interim(note, results, Path(folder))
            _print_progress(interim, going)
            _print_interim_summary(interim)
    else:
        _print_tables(results, file, args.out)
    return 0


def _results_of(args: argparse.Namespace) -> tuple[Path, Path | None]:
    """The folder and the study's file, which is loaded only if need be: it may be mid-edit."""
    named = args.out / "results" / args.study
    try:
        file = locate(args.study)
    except StudyError:
        if (named / ".owner").exists():  # A notebook's study has only a name.
            return named, None
        raise
    for owner in sorted(args.out.glob("results/*/.owner"), key=_last_change, reverse=True):
        if os.fsdecode(owner.read_bytes()) == argument_for(file, owner.parent):
            return owner.parent, file
    with arguments.supervisor_of(args) as supervisor:
        return supervisor.results, file


def _last_change(owner: Path) -> float:
    return owner.parent.stat().st_mtime


def _print_activity(results: Path) -> bool:
    """Say who is at work on the results, and return whether anyone is."""
    holder = _holder(results)
    try:
        jobs = slurm.in_words(slurm.jobs_at_work(results).values())
    except slurm.SlurmError:
        jobs = ""
        print("Slurm does not answer, so any jobs there are not shown.")
    state = f"a run is going ({holder})" if holder else "no run is going"
    if jobs and not holder:
        state = "the command has ended, but not its jobs; run it again to finish"
    print(f"{results.name}: {state}." + f"\nSlurm jobs: {jobs}." * bool(jobs), flush=True)
    return bool(holder or jobs)


def _holder(results: Path) -> str | None:
    """The process that has the lock. One on another machine is taken to be alive."""
    with suppress(FileNotFoundError):
        if found := re.fullmatch(r"process (\d+) on (.*)", (results / ".holder").read_text()):
            if found[2] != os.uname().nodename:
                return found[0]
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(int(found[1])).status() != psutil.STATUS_ZOMBIE:
                    return found[0]
    return None


def _print_progress(interim: Interim, going: bool) -> None:
    total = interim.design.size
    stored = total - sum(task.size for task in interim.missing)
    said = f"{stored:,} of {total:,} runs are stored ({100 * stored // total}%)."
    if not going:
        said += " The run was stopped; the same command goes on from there."
    elif interim.missing and (seconds := interim.seconds_left()) is not None:
        said += f" About {_duration(seconds)} left."
    count, kinds = interim.failures()
    failed = (
        f"{count:,} failed so far, wholly or in part:" if count else "No run has failed so far."
    )
    print(said, failed, *(f"  {kind}" for kind in kinds[:MOST_KINDS]), sep="\n", flush=True)


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


def _print_interim_summary(interim: Interim) -> None:
    if not (runs := interim.leading()):
        return
    used, design = sum(s.stop - s.first for *_, s in runs), interim.design
    print(f"\nInterim summary, from the leading complete replicates of each cell ({used:,} runs):")
    print(_overview(interim.summarise(runs), design.description | {"level": design.study.level}))


def _print_tables(results: Path, file: Path | None, out: Path) -> None:
    stored = files.read_json(path := results / "study.json")
    storage.refuse_newer(path, stored)
    runs, summary = results / "runs.parquet", results / "summary.parquet"
    if not (stored and chunks.read_record(runs) and chunks.read_record(summary)):
        print(f"There are no tables in {results} yet.")
        return
    study = Definition(results.name)
    study.file = file
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(runs.stat().st_mtime))
    print(f"The tables of {when} hold all their {pq.read_metadata(runs).num_rows:,} runs.")
    print(f"{failure_notice(study, out) or 'No run failed.'}\n\n{_overview(summary, stored)}")


def _overview(path: Path, described: Mapping[str, Any]) -> str:
    def functions(*kinds: str) -> list[dict[str, Any]]:
        return [function for kind in kinds for function in described.get(kind, ())]

    with pq.ParquetFile(path) as file:
        summary = file.read(use_threads=False).to_pandas(integer_object_nulls=True)
    factors = (name for function in functions("steps", "methods") for name in function["factors"])
    return format_overview(
        summary,
        compare=[name for name in dict.fromkeys(["method", *factors]) if name in summary],
        level=described["level"],
        metrics=[function["name"] for function in functions("metrics", "measures")],
        labels=described.get("labels"),
    )
