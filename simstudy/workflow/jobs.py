"""The step that each rule takes."""

from pathlib import Path
from time import monotonic

from simstudy.engine import supervisor as sizes
from simstudy.engine import tables
from simstudy.engine.drawing import Drawing
from simstudy.engine.failures import failure_notice
from simstudy.engine.packing import Job
from simstudy.engine.plan import Plan
from simstudy.engine.supervisor import Supervisor, say
from simstudy.storage import write_atomically
from simstudy.store import files
from simstudy.study.design import Design
from simstudy.study.errors import StudyError, suggest
from simstudy.workflow.ticket import FINISHED, Ticket, dump, load


def pilot(supervisor: Supervisor, ticket: Ticket, _: str) -> None:
    """Write the list of jobs. A mistake is written in its place: a retry would not mend it."""
    sizing = sizes.LOCAL if ticket.controller else sizes.CLUSTER
    sizing = sizing._replace(seconds=60 * ticket.minutes if ticket.minutes else sizing.seconds)
    try:
        design = supervisor.design(ticket.seed, ticket.replicates, ticket.wishes)
        plan, jobs, peak_mb = supervisor.plan(design, ticket.wishes), list[Job](), 0.0
        if plan.missing:
            plan, jobs, peak_mb = supervisor.pilot(
                plan, sizing, ticket.cores, ticket.wishes.keep_going
            )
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
    }
    files.write_json(ticket.folder / "jobs.json", found)


def fit(supervisor: Supervisor, ticket: Ticket, job: str) -> None:
    """Compute one job's tasks, and say now and then how far it is."""
    plan, tasks = (load(ticket.folder / f"{name}.pickle") for name in ("plan", f"tasks-{job}"))
    told, total = 0.0, sum(task.size for task in tasks)

    def progress(done: int) -> None:
        nonlocal told
        if monotonic() - told > 0.5 or done == total:
            (ticket.folder / f"progress-{job}").write_text(str(done))
            told = monotonic()

    supervisor.compute(plan, tasks, progress)


def generate(supervisor: Supervisor, ticket: Ticket, name: str) -> None:
    """Store one scenario's data sets, or with no name those of all."""
    design = _design(supervisor, ticket)
    due = tables.data_due(design)
    wanted = [place for place in due if name in ("", tables.data_file(design.scenarios[place]))]
    tables.write_data(design, wanted, supervisor.pool)


def collect(supervisor: Supervisor, ticket: Ticket, _: str) -> None:
    """Write the tables, and count the failures."""
    tables.write(Plan(_design(supervisor, ticket)), supervisor.pool, ticket.until)
    write_atomically(ticket.folder.parent / FINISHED, ticket.marks.encode())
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
