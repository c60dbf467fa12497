"""What the rules ask for: the inputs of each job. A study is planned when it is first needed."""

import functools
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from simstudy.engine.process import WorkerProcess, follow, usable_cores
from simstudy.keys.digests import digest
from simstudy.study.errors import StudyError, explain
from simstudy.study.places import WORKFLOWS, locate, python_path, shipped
from simstudy.workflow import resources
from simstudy.workflow.marks import jobs_of
from simstudy.workflow.settings import RuleSettings, refuse_unknown
lazy from simstudy.engine.origin import Origin
lazy from simstudy.engine.pool import Pool
lazy from simstudy.engine.supervisor import Supervisor
lazy from simstudy.workflow import local
lazy from simstudy.workflow.due import Due, Invocation

EXECUTOR = "simstudy-slurm"


def plainly[**Given, Result](function: Callable[Given, Result]) -> Callable[Given, Result]:
    """End with the message alone; Snakemake would wrap an exception in a traceback."""

    @functools.wraps(function)
    def guarded(*arguments: Given.args, **keywords: Given.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except (ValueError, OSError) as error:
            print(f"simstudy: {explain(error)}", file=sys.stderr)
            raise SystemExit(1) from None

    return guarded


def _in_main_process(inputs: Callable[..., list[str]]) -> Callable[..., list[str]]:
    """A job that reads the rules again, as on a node, plans nothing: its inputs are in place."""

    @functools.wraps(inputs)
    def guarded(wiring: Wiring, *arguments: Any) -> list[str]:
        return inputs(wiring, *arguments) if wiring.workflow.is_main_process else []

    return guarded


class Wiring:
    """One for each use of the rules. Its methods that take `wildcards` are input functions."""

    @plainly
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.workflow, self.config = workflow, config
        self.settings = RuleSettings.of(config, workflow.config_settings.config_args or ())
        self.out = Path(self.settings.out)
        self._seen_out = _without_braces(self.out)
        prefix = "" if self.out == Path() else f"{self._seen_out}/"
        self.results, self.figures = f"{prefix}results/{{study}}", f"{prefix}figures/{{study}}"
        # Not in the commands themselves: Snakemake would take another path for a change of code.
        os.environ.update(SIMSTUDY_PYTHON=sys.executable, SIMSTUDY_IMPORTS=python_path())
        self._by_file: dict[Path, Due] = {}
        if self.settings.launcher and workflow.is_main_process:
            follow(self.settings.launcher, signal.SIGKILL)

    def job(self, step: str, name: str = "") -> str:
        """The shell command of a step. Both arguments may hold Snakemake's placeholders."""
        out = shlex.quote(self.settings.out).replace("{", "{{").replace("}", "}}")
        python = 'PYTHONPATH="$SIMSTUDY_IMPORTS" "$SIMSTUDY_PYTHON" -P'
        return f"{python} -m simstudy.workflow {step} -- {out} {{wildcards.study:q}} {name}"

    def yield_default_target(self) -> None:
        """If the user's Snakefile has rules of its own, the first of those is its default."""
        workflow, main = self.workflow, Path(self.workflow.main_snakefile)
        ours = workflow.get_rule(workflow.default_target).snakefile == str(WORKFLOWS / "rules.smk")
        is_users = main.is_file() and not main.samefile(WORKFLOWS / "rules.smk")
        if ours and is_users and re.search(r"^\s*rule \w+:", main.read_text(), re.MULTILINE):
            workflow.default_target = None

    @plainly
    def refuse_unknown_settings(self) -> None:
        """For a Snakefile that has no settings of its own."""
        refuse_unknown(self.config)

    @plainly
    def goals(self, *studies: str) -> list[str]:
        """All the outputs of these studies; by default, of those in the config."""
        paths: list[Path] = []
        for due in (self._due_of(locate(study)) for study in studies or self.settings.studies):
            results, data = due.supervisor.results, due.data_files()
            paths += [results / "runs.parquet", results / "summary.parquet"]
            paths += [due.work / "data.done"] if data is None else []
            paths += [results / "data" / f"{name}.parquet" for name in data or ()]
            paths += [] if self.settings.no_report else [self._figures(due) / "report.html"]
        return list(map(self._seen, paths))

    def every_shipped_goal(self, _: Any) -> list[str]:
        """All the outputs of the studies that come with simstudy."""
        return self.goals(*shipped())

    @_in_main_process
    def first_fit(self, wildcards: Any) -> list[str]:
        """The mark of one fitting job. The graph can show it even before the pilot has run."""
        due = self._named(wildcards.study)
        if not due:
            return [_no_such(wildcards)]
        return [self._seen(due.work / due.ticket.current_marks() / "fit-0.done")]

    @plainly
    @_in_main_process
    def other_fits(self, wildcards: Any, pilot: Any) -> list[str]:
        """The marks of the others, which are known once the pilot has run."""
        if not (due := self._named(wildcards.study)):
            return []
        if due.pilots:
            pilot.get(study=wildcards.study, ticket=due.ticket.name)
        if mistake := jobs_of(due.ticket.folder).get("mistake"):
            raise StudyError(mistake)
        if due.pilots and due.ticket.current_marks() != due.ticket.name:
            self._reconsider_waiting_jobs()
        jobs = jobs_of(folder := due.work / due.ticket.current_marks())
        return [self._seen(folder / f"fit-{job}.done") for job in range(1, len(jobs["seconds"]))]

    @_in_main_process
    def data_inputs(self, wildcards: Any) -> list[str]:
        """The request for data sets. On a cluster they wait for the pilot to run the setups."""
        due = self._named(wildcards.study)
        if not (due and (request := due.data_request(wildcards.get("data") or "data"))):
            return [_no_such(wildcards)]
        return [
            self._seen(request),
            *[self._seen(due.work / due.ticket.marks / "jobs.json")] * (not due.how.local),
        ]

    @_in_main_process
    def figure_inputs(self, wildcards: Any, name: str | None = None) -> list[str]:
        """The tables, and the request for a figure."""
        due = self._named(wildcards.study)
        if not (due and (request := due.figure_request(name or wildcards.figure))):
            return [_no_such(wildcards)]
        tables = (due.supervisor.results / f"{table}.parquet" for table in ("runs", "summary"))
        return list(map(self._seen, [*tables, request]))

    @_in_main_process
    def page_inputs(self, wildcards: Any) -> list[str]:
        """The tables, the request for the report, and every figure."""
        paths = self.figure_inputs(wildcards, "report.html")
        if due := self._named(wildcards.study):
            own = [role.name for role in due.study.all("figure")]
            paths += [
                self._seen(self._figures(due) / f"{n}.{s}") for n in own for s in ("png", "pdf")
            ]
            paths += [self._seen(due.work / "figures.done")] * (
                due.study.default_figures or not own
            )
        return paths

    def drawing_threads(self, _: Any) -> int:
        """How many default figures are drawn at once."""
        return 4 if self.workflow.local_exec else 1

    def ticket_folder(self, wildcards: Any) -> str:
        """For simstudy's own executor, which keeps a job's log there; else empty."""
        due = self._named(wildcards.study) if self._has_own_executor() else None
        return str(due.ticket.folder.absolute()) if due else ""

    def threads(self, _: Any) -> int:
        """What a job claims of `-j`, so that no more compute at once than there are cores."""
        if not (self.workflow.local_exec and self.workflow.is_main_process):
            return 1
        return int(self.workflow.resource_settings.cores or 1) // self._invocation().cores

    def _reconsider_waiting_jobs(self) -> None:
        """The check has passed, so the jobs that waited only for new tables need not run.

        After a checkpoint, Snakemake works out which jobs wait for others, but forgets none.
        """
        dag = self.workflow.dag
        waiting = list(dag.needrun_jobs())
        foreseen = {file for job in waiting for file in job.output}
        for job in waiting:
            dag.reason(job).updated_input_run.difference_update(foreseen)

    def _has_own_executor(self) -> bool:
        plugin = self.workflow.executor_plugin
        return plugin is not None and plugin.name == EXECUTOR

    def _suit_other_executor(self) -> None:
        """Make tables and figures here, or Snakemake would delete the old ones if a job failed."""
        resources.check_submittable()
        steps = re.compile(r"-m simstudy.workflow (collect|plot|report) ")
        rules = (rule for rule in self.workflow.rules if steps.search(rule.shellcmd or ""))
        self.workflow.localrules(*(rule.name for rule in rules))

    def _seen(self, path: Path) -> str:
        """A path under `out`, as Snakemake knows it."""
        return str(self._seen_out / path.relative_to(self.out))

    def _figures(self, due: Due) -> Path:
        return self.out / "figures" / due.study.name

    @plainly
    def _named(self, name: str) -> Due | None:
        """The study of this name, among those in the config or else those that are shipped."""
        files = [locate(study) for study in self.settings.studies]
        files = [*self._by_file, *(files or [f for n, f in shipped().items() if n == name])]
        for file in sorted(files, key=lambda file: (file not in self._by_file, file.stem != name)):
            if (due := self._due_of(file)).study.name == name:
                return due
        return None

    def _due_of(self, file: Path) -> Due:
        if file not in self._by_file:
            how = self._invocation()
            serves = how.executes and how.local
            started = [WorkerProcess() for _ in range(1 + serves)]
            if how.executes and not how.local and not self._has_own_executor():
                self._suit_other_executor()
            pool = Pool(Origin(file), how.cores, started=started)
            with nullcontext() if serves else pool:
                self._by_file[file] = due = Due(Supervisor(pool, self.out), self.settings, how)
            if serves:
                local.service(how.cores).add(due.work, pool)
                self._lift_rate_limit()
        return self._by_file[file]

    def _lift_rate_limit(self) -> None:
        """Local jobs never reach Snakemake's default limit, but its timer delays the exit."""
        settings = self.workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        if limit and (limit.max_jobs, limit.timespan) == (100, 1):
            settings.max_jobs_per_timespan = None

    def _invocation(self) -> Invocation:
        workflow, wanted = self.workflow, self.workflow.dag_settings
        runs = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        runs = runs and workflow.is_main_process
        local = not (runs and workflow.non_local_exec)
        fitting = any(os.fspath(rule).endswith(("fit", "pilot")) for rule in wanted.forcerun)
        return Invocation(
            executes=runs,
            local=local,
            forced=wanted.forceall or fitting,
            cores=min(workflow.resource_settings.cores or 1, usable_cores()) if local else 1,
            retries=workflow.execution_settings.retries if runs else 0,
            latency=workflow.execution_settings.latency_wait if runs else 0,
        )


def _without_braces(out: Path) -> Path:
    """Snakemake takes braces in any path for a wildcard, so it gets a link to such a folder."""
    if not set("{}") & set(str(out)):
        return out
    out.mkdir(parents=True, exist_ok=True)
    link = Path(".snakemake", f"simstudy-{digest(str(out.resolve()))}")
    link.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(out.resolve())
    return link


def _no_such(wildcards: Any) -> str:
    """An input that does not exist, so that Snakemake looks for another rule, or says this."""
    return f"(simstudy has no such output for a study named {wildcards.study})"
