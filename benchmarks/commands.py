"""Timing a whole command, and the largest of its processes."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

CHEAP = Path(__file__).with_name("cheap")
# A child's peak starts at its parent's size, so a small process stands between us and the command.
MEASURER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: list[Any], cwd: Path, one_core: bool = False) -> Usage:
    """Run the command to its end. On Linux only, like the affinity mask that it may set."""
    pin = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core else []
    words = [*pin, sys.executable, "-c", MEASURER, *map(str, command)]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Usage(*map(float, done.stdout.split()))


def simstudy(folder: Path, *words: Any, one_core: bool = False) -> Usage:
    """Run the `simstudy` command in this folder."""
    return measure([Path(sys.executable).with_name("simstudy"), *words], folder, one_core)
