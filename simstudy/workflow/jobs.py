"""The step that each rule takes."""

import io
import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stderr, suppress
from pathlib import Path
from time import monotonic

from simstudy.engine import supervisor as sizes
from simstudy.engine import tables
from simstudy.engine.drawing import Drawing
from simstudy.engine.failures import failure_notice
from simstudy.engine.packing import Job
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool, interruptible
from simstudy.engine.supervisor import Supervisor, say
from simstudy.storage import write_atomically
from simstudy.store import files
from simstudy.study.design import Design, Task
from simstudy.study.errors import StudyError, explain, suggest
from simstudy.workflow import marks
from simstudy.workflow.ticket import (
    FINISHED,
    IN_QUEUE,
    Ticket,
    dump,
    load,
    once_visible,
    work_folder,
)

TICKET_LATENCY = 60  # Seconds for a ticket to appear on a node.
TELL_LOCALLY, TELL_ON_CLUSTER = 0.5, 10.0  # Seconds between two reports of a job's progress.


def take(args: Namespace, pool_for: Callable[[Ticket], AbstractContextManager[Pool]]) -> int:
    """Take a job's step, and return its exit status.

    A failure is also left in the ticket's folder, for the command to show.
    """
    steps = {s.__name__: s for s in (pilot, fit, generate, collect, table, plot, report)}
    problem = None
    try:
        name = args.ticket or os.environ.get(marks.TICKET)
        latency = TICKET_LATENCY if marks.TICKET in os.environ else 0
        ticket = Ticket.read(work_folder(args.out, args.study), name, latency)
        problem = ticket.folder / f"problem-{args.step}-{args.name}"
        problem.unlink(missing_ok=True)
        with interruptible(), pool_for(ticket) as pool:
            steps[args.step](Supervisor(pool, ticket.out, ticket.token), ticket, args.name)
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        say([explain(error)])
        with suppress(OSError):
            if problem:
                problem.write_text(explain(error))
        return 1
    return 0


def pilot(supervisor: Supervisor, ticket: Ticket, _: str) -> None:
    """Write the list of jobs. A mistake is written in its place: a retry would not mend it."""
    try:
        with redirect_stderr(io.StringIO()) as notices:
            design = supervisor.design(ticket.seed, ticket.replicates, ticket.wishes)
            foreseen = set(tables.data_due(design))
            plan, jobs, peak_mb = supervisor.plan(design, ticket.wishes), list[Job](), 0.0
        say(notices.getvalue().splitlines())
        if plan.missing:
            plan, jobs, peak_mb = supervisor.pilot(
                plan, _sizing(ticket), ticket.cores, ticket.wishes.keep_going
            )
        # Snakemake has no job for the data sets that the check has only now found outdated.
        tables.write_data(design, set(tables.data_due(design)) - foreseen, supervisor.pool)
    except StudyError as mistake:
        files.write_json(ticket.folder / "jobs.json", {"mistake": str(mistake)})
        return
    dump(plan, ticket.folder / "plan.pickle")
    for number, tasks in enumerate([job.tasks for job in jobs] or [[]]):
        dump(tasks, ticket.folder / f"tasks-{number}.pickle")
    found = {
        "seconds": [job.seconds for job in jobs] or [0],
        "runs": sum(task.size for task in plan.missing),
        "peak_mb": peak_mb,
        "tables": tables.are_due(plan),
        "notices": notices.getvalue(),
    }
    files.write_json(ticket.folder / "jobs.json", found)


def _sizing(ticket: Ticket) -> sizes.Sizing:
    """Jobs as long as was asked, but no longer than half of what the partition allows."""
    usual = sizes.LOCAL if ticket.controller else sizes.CLUSTER
    seconds = 60 * ticket.minutes if ticket.minutes else usual.seconds
    return usual._replace(seconds=min(seconds, 30 * float(os.environ.get(marks.TIME_LIMIT, "inf"))))


def fit(supervisor: Supervisor, ticket: Ticket, job: str) -> None:
    """Compute what is left of one job's tasks, and say now and then how far it is."""
    plan, tasks = ticket.left("plan"), ticket.left(f"tasks-{job}")
    progress, total = marks.Progress(ticket.folder, job), sum(task.size for task in tasks)
    if progress.is_resumed:
        tasks = _still_missing(tasks, Plan(plan.design, plan.chunks))
    done = before = total - sum(task.size for task in tasks)
    told, pause = monotonic(), TELL_LOCALLY if ticket.controller else TELL_ON_CLUSTER

    def count(computed: int) -> None:
        nonlocal done, told
        done = before + computed
        if monotonic() - told > pause:
            progress.tell(done)
            told = monotonic()

    try:
        supervisor.compute(plan, tasks, count)
    finally:
        progress.tell(done)


def _still_missing(tasks: list[Task], plan: Plan) -> list[Task]:
    left = []
    for task in tasks:
        first, stop = task.replicates.start, task.replicates.stop
        for gap in (gap for gap in plan.missing if gap.scenario == task.scenario):
            replicates = range(max(first, gap.replicates.start), min(stop, gap.replicates.stop))
            if replicates and (arms := set(task.arms).intersection(gap.arms)):
                left.append(Task(task.scenario, tuple(sorted(arms)), replicates))
    return left


def generate(supervisor: Supervisor, ticket: Ticket, name: str) -> None:
    """Store one scenario's data sets, or with no name those of all."""
    design = _design(supervisor, ticket)
    due = tables.data_due(design)
    wanted = [place for place in due if name in ("", tables.data_file(design.scenarios[place]))]
    tables.write_data(design, wanted, supervisor.pool)


def collect(supervisor: Supervisor, ticket: Ticket, _: str) -> None:
    """Write the tables, and count the failures."""
    plan = Plan(_design(supervisor, ticket))

    def look_again() -> None:
        nonlocal plan
        if plan.missing and (plan := Plan(plan.design, plan.chunks)).missing:
            raise FileNotFoundError

    with suppress(FileNotFoundError):  # Writing the tables says what is missing.
        once_visible(look_again, ticket.latency)
    tables.write(plan, supervisor.pool, ticket.until)
    write_atomically(ticket.folder.parent / FINISHED, ticket.current_marks().encode())
    (ticket.folder / IN_QUEUE).unlink(missing_ok=True)
    say([failure_notice(supervisor.study, ticket.out) or "No run failed."])


def table(supervisor: Supervisor, _: Ticket, name: str) -> None:
    """Make sure of a table that only some studies have."""
    if not Path(supervisor.results, name).exists():
        raise StudyError(f"The study {supervisor.study.name!r} has no {name}.")


def plot(supervisor: Supervisor, ticket: Ticket, name: str) -> None:
    """Draw one figure, or with no name the default ones."""
    drawing = Drawing(ticket.loaded, ticket.out)
    if name and name not in drawing.own and name not in drawing.names():
        raise StudyError(f"The study has no figure {name!r}. {suggest(name, drawing.names())}")
    names = [name] if name else [each for each in drawing.names() if each not in drawing.own]
    if problems := drawing.draw(supervisor.pool, names):
        raise StudyError("\n".join(problems.values()))


def report(supervisor: Supervisor, ticket: Ticket, _: str) -> None:
    """Write report.html."""
    Drawing(ticket.loaded, ticket.out).publish(supervisor.pool)


def _design(supervisor: Supervisor, ticket: Ticket) -> Design:
    if (planned := ticket.folder / "plan.pickle").exists():
        return load(planned).design
    return supervisor.design(ticket.seed, ticket.replicates)
