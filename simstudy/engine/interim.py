"""What an unfinished run has stored so far. This computes no run and takes no lock."""

import dataclasses
import shutil
import statistics
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from simstudy.engine import tables
from simstudy.engine.origin import Origin
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool
from simstudy.engine.underway import Underway
from simstudy.keys import inputs
from simstudy.store import chunks
from simstudy.store.blocks import Block, Segment
from simstudy.store.chunks import Chunk

LISTINGS = 5


class Interim(Plan):
    """The run's plan, on a copy of its chunks in an empty folder: jobs keep replacing theirs."""

    def __init__(self, note: Underway, results: Path, folder: Path) -> None:
        self.note = note
        design = dataclasses.replace(note.design, out=folder)
        _copy_chunks(results / "chunks", design.results / "chunks")
        super().__init__(design)

    def inputs(self, chunk: Chunk, function: str) -> inputs.States:
        """Nothing, for work that the run accepts: this shell's variables need not be the run's."""
        accepted = self.note.earlier.get(chunk.path.name, {function})
        return {} if function in accepted else super().inputs(chunk, function)

    def seconds_left(self) -> float | None:
        """At the pace so far, with each cell's runs weighed by what they have cost."""
        costs: dict[tuple[int, int], float] = {}
        of_arm: dict[int, list[float]] = {}
        spent, new = 0.0, set()
        for scenario, arm, segment in self.used:
            costs[scenario, arm] = cost = segment.block.cost
            of_arm.setdefault(arm, []).append(cost)
            if segment.block.path.name not in self.note.earlier:
                spent += cost * (segment.stop - segment.first)
                new.add(segment.block.path)
        if not spent:
            return None
        usual, overall = (
            {a: statistics.fmean(c) for a, c in of_arm.items()},
            statistics.fmean(costs.values()),
        )
        to_spend = sum(
            costs.get((task.scenario, arm), usual.get(arm, overall)) * len(task.replicates)
            for task in self.missing
            for arm in task.arms
        )
        latest = max(path.stat().st_mtime for path in new)
        after_latest = to_spend * (latest - self.note.began) / spent
        return max(after_latest - (time.time() - latest), after_latest / 2, 0)

    def failures(self) -> tuple[int, list[str]]:
        """How many stored runs failed, wholly or in part; and a message of each kind."""
        rows: dict[int, set[int]] = {}
        count, examples = 0, dict[str, str]()
        for segment in (segment for *_, segment in self.used if segment.block.failures):
            block, own = (
                segment.block,
                range(segment.row, segment.row + segment.stop - segment.first),
            )
            if id(block) not in rows:
                rows[id(block)] = set(chunks.failed_rows(block))
            count += len(rows[id(block)].intersection(own))
            for kind, row in block.failures.items():
                if kind not in examples and row in own:
                    examples[kind] = _message(block, row)
        return count, list(dict.fromkeys(examples.values()))

    def leading(self) -> list[tuple[int, int, Segment]]:
        """In each cell, the replicates before the first that is missing at any start.

        Quick runs finish first, so a summary of all that is stored would be biased towards them.
        """
        labels, reached = [arm.label for arm in self.design.arms], dict[tuple[int, str], int]()
        for task in self.missing:
            for cell in ((task.scenario, labels[arm]) for arm in task.arms):
                reached[cell] = min(task.replicates.start, reached.get(cell, task.replicates.start))
        return [
            (scenario, arm, segment.part(0, stop))
            for scenario, arm, segment in self.used
            if segment.first < (stop := reached.get((scenario, labels[arm]), segment.stop))
        ]

    def summarise(self, runs: list[tuple[int, int, Segment]]) -> Path:
        """Write the tables of these runs into the copy, and return the summary's path."""
        with Pool(self.note.origin or Origin(None)) as pool:
            tables.collect(self.design, runs, self.design.results, pool)
        return self.design.results / "summary.parquet"


def _message(block: Block, row: int) -> str:
    columns = [c for c in block.columns if c.source == "problem" or c.name == "run_message"]
    texts = (
        array[0].as_py() for array in chunks.read(block.path, columns, np.array([row])).values()
    )
    return str(next(filter(None, texts), ""))


def _copy_chunks(source: Path, target: Path) -> None:
    """If a chunk vanishes meanwhile, the next listing has the one that took its place."""
    target.mkdir(parents=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(source / "rejected.json", target / "rejected.json")
    for _ in range(LISTINGS):
        vanished = False
        for path in list(source.glob("*.parquet")):
            try:
                if not (target / path.name).exists():
                    shutil.copy2(path, target / path.name)
            except OSError:
                if path.exists():
                    raise
                vanished = True
        if not vanished:
            return
