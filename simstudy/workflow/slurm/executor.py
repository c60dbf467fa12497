"""Joining Snakemake to the dispatcher.

A job of simstudy's rules is submitted as its bare command. It needs nothing of the Snakemake that
submitted it, and so can outlive that. A job of any other rule starts Snakemake again on its node.
"""

import shlex
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

from simstudy.engine import slurm
from simstudy.storage import write_atomically
from simstudy.workflow import marks
from simstudy.workflow.slurm.dispatcher import Dispatcher
from simstudy.workflow.slurm.submission import Submission

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    pass_default_storage_provider_args=True,
    pass_default_resources_args=True,
    pass_envvar_declarations_to_cmd=False,
    auto_deploy_default_storage_provider=False,
)


class Executor(RemoteExecutor):
    """Snakemake calls `check_active_jobs` from a thread of its own, and the rest from another."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._dispatcher = Dispatcher(
            logger.info,
            latency=workflow.execution_settings.latency_wait,
            longest_pause=workflow.remote_execution_settings.seconds_between_status_checks,
        )
        self._dispatching, self._cancelled = threading.Lock(), False
        self._hopeless: dict[Any, str | None] = {}
        self._shown: dict[Path, str] = {}
        super().__init__(workflow, logger)
        self.next_seconds_between_status_checks = 0.25  # The dispatcher paces its own questions.

    def get_python_executable(self) -> str:
        return shlex.quote(sys.executable)

    def run_job(self, job: Any) -> None:
        resources = dict(job.resources.items())
        if not job.is_group() and (ticket := resources.get(marks.RESOURCE)):
            self.workflow.async_run(job.prepare())  # This keeps the old outputs, should it fail.
            share = job.wildcards.get("job")
            label = job.name + (f"-{share}" if share else "")
            each = Submission(label, job.shellcmd, resources, 1, Path(ticket), share)
        else:
            each = Submission(job.name, self.format_job_exec(job), resources, job.threads)
        self.report_job_submission(SubmittedJobInfo(job, aux={"submission": each}))

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        active = {(info.aux or {})["submission"]: info for info in active_jobs}
        with self._dispatching:
            if self._cancelled:
                return
            dispatcher, known = self._dispatcher, set(self._dispatcher.open)
            for each in [each for each in active if each not in known]:
                if active[each].job in self._hopeless:
                    self.report_job_error(active.pop(each), msg="No retry could help. ")
                else:
                    dispatcher.open.append(each)
            for each in dispatcher.advance():
                self._report(each, active.pop(each))
            self._show()
        for info in active.values():
            yield info

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        self._cancelled = True
        with self._dispatching:  # A job that is being submitted gets its id first.
            self._dispatcher.cancel()

    def shutdown(self) -> None:
        super().shutdown()
        for results in {ticket.parents[1] for ticket in self._shown}:
            with suppress(slurm.SlurmError):
                if not slurm.jobs_at_work(results):  # The next run need not ask Slurm.
                    (results / slurm.SUBMITTED).unlink(missing_ok=True)

    def _report(self, each: Submission, info: SubmittedJobInfo) -> None:
        info.external_jobid = each.id
        if each.hopeless:
            self._hopeless[info.job] = each.problem
        if each.ticket:
            with suppress(OSError):
                if said := each.log.read_text(errors="replace").strip():
                    self.logger.info(said)
            path = each.ticket / f"{marks.SLURM_PROBLEM}{info.job.jobid}"
            if each.problem:
                write_atomically(path, each.problem.encode(errors="replace"))
            elif info.job.attempt > 1:
                path.unlink(missing_ok=True)
        if each.problem:
            self.report_job_error(info, msg=f"{each.problem}\n")
        else:
            self.report_job_success(info)

    def _show(self) -> None:
        """Leave the state of the queue for the progress bar."""
        words = self._dispatcher.in_words()
        for ticket in {each.ticket for each in self._dispatcher.open if each.ticket}:
            if self._shown.get(ticket) != words:
                self._shown[ticket] = words
                write_atomically(ticket / marks.QUEUE, words.encode())
