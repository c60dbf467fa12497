"""What the rules ask for: the inputs of each job. A study is planned when it is first needed."""

import functools
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from simstudy.engine.process import WorkerProcess, follow, usable_cores
from simstudy.keys.digests import digest
from simstudy.study.errors import StudyError, explain
from simstudy.study.places import WORKFLOWS, locate, python_path, shipped
from simstudy.workflow import resources
from simstudy.workflow.settings import Settings, refuse_unknown

if TYPE_CHECKING:
    from simstudy.workflow.due import Due, Invocation

Given = ParamSpec("Given")
Result = TypeVar("Result")


def plainly(function: Callable[Given, Result]) -> Callable[Given, Result]:
    """End with the message alone; Snakemake would wrap an exception in a traceback."""

    @functools.wraps(function)
    def guarded(*arguments: Given.args, **keywords: Given.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except (ValueError, OSError) as error:
            print(f"simstudy: {explain(error)}", file=sys.stderr)
            raise SystemExit(1) from None

    return guarded


class Wiring:
    """One for each use of the rules. Its methods that take `wildcards` are input functions.

    A job on a cluster reads the rules again. It plans nothing, and finds its inputs in place.
    """

    @plainly
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.workflow, self.config, self.settings = workflow, config, Settings.of(config)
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

    def first_fit(self, wildcards: Any) -> str:
        """The mark of one fitting job. The graph can show it even before the pilot has run."""
        due = self._named(wildcards.study)
        return (
            self._seen(due.work / due.ticket.marks / "fit-0.done") if due else _no_such(wildcards)
        )

    @plainly
    def other_fits(self, wildcards: Any, pilot: Any) -> list[str]:
        """The marks of the others, which are known once the pilot has run."""
        from simstudy.workflow.ticket import jobs_of

        if not (due := self._named(wildcards.study)):
            return []
        if due.tables:
            pilot.get(study=wildcards.study, ticket=due.ticket.marks)
        jobs = jobs_of(folder := due.work / due.ticket.marks)
        if "mistake" in jobs:
            raise StudyError(jobs["mistake"])
        return [self._seen(folder / f"fit-{job}.done") for job in range(1, len(jobs["seconds"]))]

    def data_inputs(self, wildcards: Any) -> list[str]:
        """The request for data sets. On a cluster they wait for the pilot to run the setups."""
        if not self.workflow.is_main_process:
            return []
        due = self._named(wildcards.study)
        if not (due and (request := due.data_request(wildcards.get("data") or "data"))):
            return [_no_such(wildcards)]
        return [
            self._seen(request),
            *[self._seen(due.work / due.ticket.marks / "jobs.json")] * (not due.how.local),
        ]

    def figure_inputs(self, wildcards: Any, name: str | None = None) -> list[str]:
        """The tables, and the request for a figure."""
        due = self._named(wildcards.study)
        if not (due and (request := due.figure_request(name or wildcards.figure))):
            return [_no_such(wildcards)]
        tables = (due.supervisor.results / f"{table}.parquet" for table in ("runs", "summary"))
        return list(map(self._seen, [*tables, request]))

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

    def threads(self, _: Any) -> int:
        """What a job claims of `-j`, so that no more compute at once than there are cores."""
        if not self.workflow.local_exec:
            return 1
        return int(self.workflow.resource_settings.cores or 1) // self._invocation().cores

    def _seen(self, path: Path) -> str:
        """A path under `out`, as Snakemake knows it."""
        return str(self._seen_out / path.relative_to(self.out))

    def _figures(self, due: "Due") -> Path:
        return self.out / "figures" / due.study.name

    @plainly
    def _named(self, name: str) -> "Due | None":
        """The study of this name, among those in the config or else those that are shipped."""
        files = [locate(study) for study in self.settings.studies]
        files = [*self._by_file, *(files or [f for n, f in shipped().items() if n == name])]
        for file in sorted(files, key=lambda file: (file not in self._by_file, file.stem != name)):
            if (due := self._due_of(file)).study.name == name:
                return due
        return None

    def _due_of(self, file: Path) -> "Due":
        if file not in self._by_file:
            how, process = self._invocation(), WorkerProcess()
            if how.executes and not how.local:
                resources.check_submittable()
            from simstudy.engine.origin import Origin
            from simstudy.engine.pool import Pool
            from simstudy.engine.supervisor import Supervisor
            from simstudy.workflow.due import Due

            with Pool(Origin(file), started=[process]) as pool:
                self._by_file[file] = Due(Supervisor(pool, self.out), self.settings, how)
        return self._by_file[file]

    def _invocation(self) -> "Invocation":
        from simstudy.workflow.due import Invocation

        workflow, wanted = self.workflow, self.workflow.dag_settings
        runs = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        local = not (runs and workflow.non_local_exec)
        fitting = any(os.fspath(rule).endswith(("fit", "pilot")) for rule in wanted.forcerun)
        return Invocation(
            executes=runs,
            local=local,
            forced=wanted.forceall or fitting,
            cores=min(workflow.resource_settings.cores or 1, usable_cores()) if local else 1,
            retries=workflow.execution_settings.retries if runs else 0,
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
