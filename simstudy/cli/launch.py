"""Running Snakemake on an order, behind a progress bar."""

import argparse
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO

from tqdm import tqdm

from simstudy.jobs.order import Order
from simstudy.jobs.wiring import check_submittable, python_path
from simstudy.study.code.source import WORKFLOWS
from simstudy.study.design import Design
from simstudy.study.errors import StudyError

# With any of these, Snakemake's own log is what the user wants to see.
TALKATIVE = {"-n", "--dry-run", "--dryrun", "-p", "--printshellcmds", "-np", "-pn", "--verbose"}
ELSEWHERE = {"--executor", "-e", "--profile"}
LOG_LINES = 25


class Launch:
    """Call it with a design. Snakemake inherits the lock, in case it outlives this process."""

    def __init__(self, args: argparse.Namespace, lock: IO[str]) -> None:
        self.args, self.lock = args, lock
        self.flags = {word.partition("=")[0] for word in args.snakemake}
        self.talkative = bool(TALKATIVE & self.flags)
        self._idle = False
        if args.slurm:
            _check_slurm()
        if {"--config", "-C"} & self.flags:
            raise StudyError("In place of --config, use --replicates, --seed, --out and the like.")

    def __call__(self, design: Design, report: bool) -> bool:
        """Bring the study up to date. False if the user's flags told Snakemake to stop short."""
        if self._idle:
            return False
        args = self.args
        order = Order.place(design, keep_going=args.keep_going, minutes=args.minutes, report=report)
        if not order.due and not args.snakemake:
            print(f"{design.study.name}: nothing to do.", file=sys.stderr)
            return True
        path = design.results / "snakemake.log"
        with path.open("w") as log:
            status = self._watch(order, design, None if self.talkative else log)
        if status:
            tail = "".join(path.read_text(errors="replace").splitlines(keepends=True)[-LOG_LINES:])
            raise StudyError(
                "\n".join(order.problems())
                or f"{tail}\nSnakemake failed; its log is {path}. Finished chunks are kept."
            )
        done = all((order.folder / f"{step}.done").exists() for step in order.due)
        self._idle = not done or bool(self.talkative and not order.due)
        return not self._idle

    def _command(self, order: Order) -> list[str]:
        args = self.args
        command = [sys.executable, "-P", "-m", "snakemake", "order"]
        command += ["--snakefile", str(WORKFLOWS / "rules.smk"), "--workflow-profile", "none"]
        command += ["--scheduler", "greedy", "--drop-metadata", "--config", f"order={order.name}"]
        command += [f"{n}={getattr(args, n)}" for n in ("account", "partition") if getattr(args, n)]
        if args.slurm:
            command += ["--profile", str(WORKFLOWS / "profiles" / "slurm")]
        if args.jobs:
            command += ["--jobs", args.jobs]
        elif not args.slurm and not ELSEWHERE & self.flags:
            command += ["--cores", "all"]
        return [*command, "--nocolor", *args.snakemake]

    def _watch(self, order: Order, design: Design, log: IO[str] | None) -> int:
        """Snakemake's exit status. On Ctrl-C or SIGTERM it is given time to cancel its jobs."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        bar = tqdm(
            desc=design.study.name,
            total=order.missing,
            unit="run",
            unit_scale=order.missing >= 100_000,
            smoothing=0.05,
            mininterval=0.2 if sys.stderr.isatty() else 30,
            disable=self.talkative or not order.missing,
        )
        command, locked = self._command(order), [self.lock.fileno()]
        env = os.environ | {"PYTHONPATH": python_path()}
        with bar, subprocess.Popen(command, stderr=log, pass_fds=locked, env=env) as snakemake:
            try:
                while snakemake.poll() is None:
                    with suppress(subprocess.TimeoutExpired):
                        snakemake.wait(0.25)
                    bar.update(max(0, order.finished() - bar.n))
            except KeyboardInterrupt:
                _interrupt(snakemake)
                raise
            bar.leave = not snakemake.returncode
        return snakemake.returncode


def _check_slurm() -> None:
    if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
        raise StudyError("--slurm needs simstudy's extra `slurm`: pip install '.[slurm]'")
    if not shutil.which("sbatch"):
        raise StudyError("--slurm needs Slurm, but sbatch is not on the PATH.")
    check_submittable()


def _interrupt(snakemake: "subprocess.Popen[bytes]") -> None:
    """Pass the signal on, unless a terminal has sent it to the whole group already."""
    import psutil

    with suppress(subprocess.TimeoutExpired):
        snakemake.wait(5)
        return
    with suppress(psutil.Error):
        for process in [parent := psutil.Process(snakemake.pid), *parent.children(recursive=True)]:
            process.send_signal(signal.SIGINT)
    snakemake.wait()
