"""What benchmarks share: a row of the table, a stopwatch and a way to call R."""

import json
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

HEADER = (
    "| Work | Peer | Ours, s | Peer's, s | Ratio | Target | Our quality | Peer's quality |\n"
    "|---|---|--:|--:|--:|--:|---|---|"
)


class Row(NamedTuple):
    """`target` is the least ratio of the peer's time to ours that we aim for."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float | None = None
    target: float | None = None
    quality: str = ""
    peer_quality: str = ""

    def __str__(self) -> str:
        peer_seconds = ratio = target = ""
        if self.peer_seconds is not None:
            peer_seconds = f"{self.peer_seconds:.3g}"
            ratio = f"{self.peer_seconds / self.seconds:.2f}x"
            if self.target is not None:
                missed = self.peer_seconds < self.target * self.seconds
                target = f"{self.target:g}x" + (", missed" if missed else "")
        cells = self.work, self.peer, f"{self.seconds:.3g}", peer_seconds, ratio, target
        return f"| {' | '.join((*cells, self.quality, self.peer_quality))} |"


def timed[T](work: Callable[..., T], *args: Any, **keywords: Any) -> tuple[float, T]:
    """The wall seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = work(*args, **keywords)
    return time.perf_counter() - start, result


def peak_megabytes(work: Callable[..., Any], **keywords: Any) -> float:
    """The most memory that a call allocates, beyond the data that it is given."""
    tracemalloc.start()
    work(**keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rscript(name: str, **inputs: Any) -> Any:
    """Run a script of this folder, which reads JSON on standard input and prints JSON."""
    finished = subprocess.run(
        ["Rscript", str(Path(__file__).with_name(name))],
        input=json.dumps(inputs, default=lambda array: array.tolist()),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(finished.stdout)
