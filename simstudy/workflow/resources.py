"""What a job asks of a cluster."""

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from simstudy.study.errors import StudyError
from simstudy.workflow import marks
from simstudy.workflow.settings import RuleSettings
lazy from simstudy.workflow.ticket import work_folder

SHELL_SYNTAX = re.compile(r"""[\s"'`$\\&;|<>()]""")


def of_jobs(settings: RuleSettings, ticket_folder: Callable[[Any], str]) -> dict[str, Any]:
    """The `resources` of a rule that runs on a node. The executor caps them by Slurm's limits."""

    def pilot_found(wildcards: Any) -> dict[str, Any]:
        work = work_folder(Path(settings.out), wildcards.study)
        return marks.jobs_of(work / wildcards.ticket) if wildcards.get("ticket") else {}

    def runtime(wildcards: Any, attempt: int) -> int:
        """Minutes: three times the estimate and five more, tripled on each retry."""
        job, seconds = wildcards.get("job"), pilot_found(wildcards).get("seconds")
        expected = seconds[int(job)] / 60 if job and seconds else max(10, settings.minutes or 0)
        return int(math.ceil(3 * expected + 5) * 3 ** (attempt - 1))

    def memory(wildcards: Any, attempt: int) -> int:
        """Megabytes: twice the pilot's peak and room for a chunk, doubled on each retry."""
        return int(
            math.ceil(2 * pilot_found(wildcards).get("peak_mb", 600) + 800) * 2 ** (attempt - 1)
        )

    slurm = {"slurm_account": settings.account, "slurm_partition": settings.partition}
    return {
        "runtime": runtime,
        "mem_mb": memory,
        "attempt": lambda wildcards, attempt: attempt,
        marks.RESOURCE: lambda wildcards: ticket_folder(wildcards),
        **{name: value for name, value in slurm.items() if value},
    }


def check_submittable() -> None:
    """Refuse a Python that no node could start: Snakemake leaves its path unquoted in a job."""
    if SHELL_SYNTAX.search(sys.executable):
        raise StudyError(
            f"Snakemake cannot submit jobs from {sys.executable}, because that path holds a space "
            "or another special character. Make the Python environment in a plainly named folder. "
            "The study and its results can stay where they are."
        )
