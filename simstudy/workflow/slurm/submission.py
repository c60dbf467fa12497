"""One of Snakemake's jobs, which may take several of Slurm's."""

import math
import os
import shlex
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simstudy.engine import slurm
from simstudy.storage import write_atomically
from simstudy.workflow import marks
from simstudy.workflow.slurm.limits import Allowance

# The resources of a rule that become options of sbatch, as in Snakemake's own Slurm plugin.
OPTIONS = {
    "slurm_account": "--account",
    "slurm_qos": "--qos",
    "qos": "--qos",
    "constraint": "--constraint",
    "gres": "--gres",
    "gpu": "--gpus",
    "tasks": "--ntasks",
    "nodes": "--nodes",
    "mem_mb_per_cpu": "--mem-per-cpu",
}
# The shell outlasts SIGTERM, or Slurm would end the job while it is still storing its runs.
SCRIPT = """\
#!/bin/bash
trap : TERM
{command}
status=$?
echo $status > {status}
exit $status
"""


@dataclass(eq=False)
class Submission:
    """A command and its resources.

    ticket: the folder of the study's ticket; None for a rule of the user's own.
    share: the number of a fitting job.
    id: Slurm's, while the job is there.
    problem: why it has failed; `hopeless` if a retry could not help.
    """

    label: str
    command: str
    resources: Mapping[str, Any]
    threads: int = 1
    ticket: Path | None = None
    share: str | None = None
    id: str | None = None
    listed: slurm.Listed = field(default=slurm.Listed("PENDING", ""))
    asked: Allowance = field(default=Allowance())
    ending_since: float | None = None
    problem: str | None = None
    hopeless: bool = False
    _stretch: int = 1
    _stored: int = 0
    _stem: Path = Path()

    @property
    def partition(self) -> str:
        """Empty for the default one."""
        return str(self.resources.get("slurm_partition") or os.environ.get("SBATCH_PARTITION", ""))

    @property
    def log(self) -> Path:
        """What the latest Slurm job printed."""
        return Path(f"{self._stem}.log")

    def submit(self, limits: Allowance) -> None:
        """Hand it to Slurm, asking for no more than the limits. Raises if that is refused."""
        resources, name, settings = self.resources, self.label, {}
        minutes, mb = _number(resources.get("runtime")), _number(resources.get("mem_mb"))
        self.asked = Allowance(minutes * self._stretch, mb).within(limits)
        folder = self.ticket / "logs" if self.ticket else Path(".snakemake", "slurm_logs")
        folder.mkdir(parents=True, exist_ok=True)
        self._stem = folder.absolute() / f"{self.label}-{uuid.uuid4().hex[:8]}"
        if self.ticket:
            results = self.ticket.parents[1]
            name = slurm.job_name(results)
            if not (results / slurm.SUBMITTED).exists():
                write_atomically(results / slurm.SUBMITTED, name.encode())
            settings = {marks.TICKET: self.ticket.name, marks.TIME_LIMIT: str(limits.minutes)}
        options = {
            "--job-name": name,
            "--comment": self.label,
            "--output": str(self.log).replace("%", "%%"),
            "--export": "ALL",
            "--partition": self.partition,
            "--cpus-per-task": resources.get("cpus_per_task") or self.threads,
            "--time": int(self.asked.minutes),
            "--mem": 0 if resources.get("mem_mb_per_cpu") else int(self.asked.mb),
        } | {option: resources[key] for key, option in OPTIONS.items() if resources.get(key)}
        words = [f"{option}={value}" for option, value in options.items() if value]
        words += shlex.split(str(resources.get("slurm_extra", "")))
        script = SCRIPT.format(command=self.command, status=shlex.quote(f"{self._stem}.status"))
        said = slurm.ask(
            "sbatch", "--parsable", "--no-requeue", *words, script=script, settings=settings
        )
        ids = [line.partition(";")[0] for line in said.split()]
        if not (ids := [word for word in ids if word.isdigit()]):
            raise slurm.SlurmError(f"sbatch gave no job id, but {said!r}")
        self.id, self.listed, self.ending_since = ids[-1], slurm.Listed("PENDING", ""), None

    def exit_status(self) -> int | None:
        """What the job wrote as its last act; None if it did not, or that is not to be seen yet."""
        with suppress(OSError, ValueError):
            return int(Path(f"{self._stem}.status").read_text())
        return None

    def has_advanced(self) -> bool:
        """Whether it has computed more runs since this was last asked."""
        before = self._stored
        if self.ticket and self.share:
            self._stored = max(before, marks.progress_by_job(self.ticket).get(self.share, 0))
        return self._stored > before

    def ask_for_longer(self) -> None:
        """Double the time of the next request."""
        self._stretch *= 2


def _number(value: Any) -> int:
    """Zero, which leaves the choice to Slurm, for a resource that is not set."""
    return math.ceil(value) if isinstance(value, int | float) else 0
