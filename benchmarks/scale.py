"""Time, memory and disk at two sizes ten times apart."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.commands import CHEAP, simstudy
from benchmarks.harness import Row

ESL = Path(__file__).parents[1] / "workflows/esl.py"


def run(_: object) -> Iterator[Row]:
    for replicates in (125_000, 1_250_000):
        work = f"Mean and median, {8 * replicates:,} runs"
        yield from twice(work, CHEAP / "batched.py", "--replicates", replicates)
    for cells in (500, 5000):
        os.environ["CELLS"] = str(cells)
        yield from twice(f"{cells:,} uneven cells of 100 runs", CHEAP / "uneven.py")
    with tempfile.TemporaryDirectory() as folder:
        unstored = Path(folder, "esl.py")
        unstored.write_text(ESL.read_text().replace("store_data=True", "store_data=False"))
        for replicates in (20, 200):
            work = f"ESL, {replicates} replicates, data not stored"
            yield from twice(work, unstored, "--replicates", replicates)


def twice(work: str, *words: Any) -> Iterator[Row]:
    """The whole command on all cores, and then the same with nothing to do."""
    with tempfile.TemporaryDirectory() as name:
        first, again = (simstudy(Path(name), "run", *words) for _ in range(2))
        sizes = [path.stat().st_size for path in Path(name).glob("results/**/*") if path.is_file()]
    facts = (
        f"largest process {first.megabytes:.0f} MB; {len(sizes)} files, {sum(sizes) / 1e6:.0f} MB; "
        f"rerun {again.seconds:.1f} s"
    )
    yield Row(work, "", first.seconds, quality=facts)
