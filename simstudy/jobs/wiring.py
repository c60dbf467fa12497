"""What the rules need to know. All of it is asked for lazily, so a cluster job plans nothing."""

import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from simstudy.jobs.order import Order
from simstudy.study.code import source
from simstudy.study.design import Design
from simstudy.study.errors import StudyError, explain, suggest
from simstudy.study.store import files

SETTINGS = {"replicates", "seed", "out", "keep_going", "minutes", "account", "partition", "order"}
SHELL_SYNTAX = re.compile(r"""[\s"'`$\\&;|<>()]""")

_locks: list[Any] = []
_read = cache(Order.read)


@contextmanager
def _plainly() -> Iterator[None]:
    """End with the message alone; Snakemake would wrap an exception in a traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        print(f"simstudy: {explain(error)}", file=sys.stderr)
        raise SystemExit(1) from None


def goals(config: Mapping[str, Any], *studies: str) -> list[str]:
    """The marks of all that is due for these studies, or for the order named in the config."""
    with _plainly():
        for name in config.keys() - SETTINGS:
            raise StudyError(
                f"--config has no setting {name!r}. {suggest(name, SETTINGS - {'order'})}"
            )
        settings = tuple(sorted((name, value) for name, value in config.items()))
        orders = [_place(study, settings) for study in studies] or [_read(config["order"])]
    marks = [str(order.folder / f"{step}.done") for order in orders for step in order.due]
    # Snakemake would always run a rule that has no input, and never say that nothing is to be done.
    return marks or [str(orders[0].folder / "order.json")]


@cache
def _place(study: str, settings: tuple[tuple[str, Any], ...]) -> Order:
    config = dict(settings)
    loaded, out = source.load(source.locate(study)), Path(str(config.get("out", ".")))
    design = Design(loaded, out, config.get("seed"), config.get("replicates"))
    _locks.append(files.lock(design.results))
    keep_going = str(config.get("keep_going")).lower() in ("true", "yes", "1")
    return Order.place(design, keep_going=keep_going, minutes=config.get("minutes"))


def chunk_marks(name: str, checkpoint: Any) -> list[str]:
    """The marks of the order's chunk jobs, which are known once the pilot has run."""
    order = _read(name)
    if not order.missing:
        return []
    checkpoint.get(order=name)
    with _plainly():
        if mistake := order.jobs().get("mistake"):
            raise StudyError(mistake)
    return [str(order.folder / f"chunk-{job}.done") for job in range(len(order.jobs()["seconds"]))]


def after_pilot(name: str, checkpoint: Any) -> list[str]:
    """Nothing; but not before the pilot has found no mistake."""
    return chunk_marks(name, checkpoint)[:0]


def tables_mark(name: str) -> list[str]:
    """The mark of the tables, if they are due."""
    return [str(_read(name).folder / "tables.done")] if "tables" in _read(name).due else []


def python_path() -> str:
    """For child processes, to import this checkout's simstudy and not an installed one."""
    in_checkout = source.WORKFLOWS.parent != source.PACKAGE
    folders = [str(source.PACKAGE.parent) * in_checkout, os.environ.get("PYTHONPATH", "")]
    return os.pathsep.join(filter(None, folders))


def cores(workflow: Any) -> int:
    """How many jobs can really compute at once on this machine; 1 stands for a cluster."""
    if not workflow.local_exec:
        return 1
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(workflow.resource_settings.cores or 1, usable or 1))


def threads(workflow: Any) -> int:
    """What a chunk claims of `-j`, so that no more compute at once than there are cores."""
    return (
        int(workflow.resource_settings.cores or 1) // cores(workflow) if workflow.local_exec else 1
    )


def start(workflow: Any) -> None:
    """Get ready for the first job, on a cluster or on this machine."""
    if workflow.non_local_exec:
        with _plainly():
            check_submittable()
    else:
        _unthrottle(workflow)


def check_submittable() -> None:
    """Refuse a Python that no node could start: Snakemake leaves its path unquoted in a job."""
    if SHELL_SYNTAX.search(sys.executable):
        raise StudyError(
            f"Snakemake cannot submit jobs from {sys.executable}, because that path holds a space "
            "or another special character. Make the Python environment in a plainly named folder. "
            "The study and its results can stay where they are."
        )


def _unthrottle(workflow: Any) -> None:
    """Lift Snakemake's default limit on the rate of jobs, for local ones.

    They never reach it, but its timers keep polling the queue, and hold up the exit by a second.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def runtime(wildcards: Any, attempt: int) -> int:
    """Minutes to ask for: three times the estimate and five more, tripled on each retry."""
    order = _read(wildcards.order)
    job = wildcards.get("job")
    expected = order.jobs()["seconds"][int(job)] / 60 if job else max(10, order.minutes or 0)
    return int(math.ceil(3 * expected + 5) * 3 ** (attempt - 1))


def memory(wildcards: Any, attempt: int) -> int:
    """Megabytes to ask for: twice the pilot's peak and room for a chunk, doubled on each retry."""
    peak = _read(wildcards.order).jobs().get("peak_mb", 600)
    return int(math.ceil(2 * peak + 800) * 2 ** (attempt - 1))


def slurm_resources(config: Mapping[str, Any]) -> dict[str, str]:
    """The account and partition, where they are set."""
    return {
        f"slurm_{name}": str(config[name]) for name in ("account", "partition") if name in config
    }
