"""Which of a design's runs are stored, and where; which are missing, and why."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from simstudy import storage
from simstudy.study.code.digest import digest
from simstudy.study.code.packages import own_source
from simstudy.study.code.reads import checksums
from simstudy.study.design import Design, Task, rectangles
from simstudy.study.roles import Role
from simstudy.study.store import chunks, files
from simstudy.study.store.chunks import Block, Chunk

FILE_CHANGED = "a file that the runs read has changed: "
_CHANGES = {
    "code": "was edited",
    "setup": "draws on a setup that changed",
    "packages": "uses a package whose version changed",
    "objects": "uses a value that changed, or code without source, which is never cached",
}


class Segment(NamedTuple):
    """Replicates of one scenario and arm, in consecutive rows of a chunk."""

    first: int
    stop: int
    row: int
    chunk: Chunk
    block: Block


class Plan:
    """A design beside its store."""

    def __init__(self, design: Design, stored: Iterable[Chunk] | None = None) -> None:
        self.design = design
        storage.refuse_newer(path := design.results / "study.json", files.read_json(path))
        for table in design.results.glob("*.parquet"):
            chunks.read_record(table)
        self.chunks = list(chunks.scan(design.results) if stored is None else stored)
        self.valid: dict[tuple[int, int], list[Segment]] = {}
        self._outdated: dict[tuple[int, int], str] = {}
        self._taken = design.taken.union(design.setups.values)
        self._factors = {(role.kind, role.name): role.factors for role in design.study.roles}
        scenarios = {scenario.key: place for place, scenario in enumerate(design.scenarios)}
        arms = {arm.key: place for place, arm in enumerate(design.arms)}
        now = checksums(design.study.folder, {n for c in self.chunks for n in c.record["read"]})
        for chunk in self.chunks:
            read = chunk.record["read"].items()  # A file that is not here may be a node's own.
            edit = next((FILE_CHANGED + n for n, then in read if now[n] not in (then, None)), None)
            for block in (block for block in chunk.blocks if block.scenario in scenarios):
                reason, length = edit or self._why_outdated(chunk, block), block.stop - block.first
                for place, key in enumerate(block.arms):
                    if key not in arms:
                        continue
                    cell, row = (
                        (scenarios[block.scenario], arms[key]),
                        block.offset + place * length,
                    )
                    if reason:
                        self._outdated[cell] = reason
                    else:
                        segment = Segment(block.first, block.stop, row, chunk, block)
                        self.valid.setdefault(cell, []).append(segment)

    def _why_outdated(self, chunk: Chunk, block: Block) -> str | None:
        """What, beyond its keys, stands against a block."""
        wanted = self.design.metrics_for(block.names)
        # A metric that has since been removed matters only if it may have failed or warned.
        noted = block.failed or any(chunk.columns[c].name == "run_warnings" for c in block.columns)
        stored = {name for name in block.metrics if noted or name in self.design.taken}
        for name in sorted(wanted.keys() | stored):
            if wanted.get(name) != block.metrics.get(name):
                return f"metric {name!r} is new or has changed"
        own = {
            *self._factors["generator", block.generator],
            *self._factors.get(("method", block.method), ()),
        }
        for name in self._taken.intersection(block.names) - own:
            return f"its output {name!r} has a name that is now in use"
        timeout = self.design.study.timeout
        if timeout != chunk.record["timeout"] and (
            block.timed_out or (timeout and block.longest > timeout)
        ):
            return "the time-out changed"
        return None

    def segments(self, scenario: int, arm: int) -> Iterator[Segment]:
        """The cell's stored replicates in order, each once, though chunks may overlap."""
        reached = 0
        for segment in sorted(self.valid.get((scenario, arm), ()), key=lambda s: s.first):
            first, stop = max(reached, segment.first), min(self.design.replicates, segment.stop)
            if first < stop:
                yield Segment(first, stop, segment.row + first - segment.first, *segment[3:])
                reached = stop

    @cached_property
    def missing(self) -> list[Task]:
        """The runs still to compute."""
        tasks = []
        for scenario, arms in enumerate(self.design.grid):
            gaps = []
            for arm in arms:
                reached = 0
                for segment in self.segments(scenario, arm):
                    gaps.append((arm, range(reached, segment.first)))
                    reached = segment.stop
                gaps.append((arm, range(reached, self.design.replicates)))
            tasks += rectangles(scenario, gaps)
        return tasks

    @cached_property
    def used(self) -> list[Segment]:
        """The stored runs, in the order of the table of runs."""
        cells = ((s, arm) for s, arms in enumerate(self.design.grid) for arm in arms)
        return [segment for cell in cells for segment in self.segments(*cell)]

    @cached_property
    def key(self) -> str:
        """A digest of all that goes into the tables."""
        study = self.design.study
        names = sorted({segment.chunk.path.name for segment in self.used})
        analysis = [study.level, repr(study.null), repr(study.reference)]
        return digest(self.design.key, names, analysis, own_source("analysis"))

    def reasons(self) -> Counter[tuple[Role, Role, str]]:
        """The number of missing runs for each generator, method and reason."""
        counts: Counter[tuple[Role, Role, str]] = Counter()
        changes = {role: self._change_in(role) for role in self.design.causes}
        for task in self.missing:
            generator = self.design.scenarios[task.scenario].role
            for arm in task.arms:
                cell, method = (task.scenario, arm), self.design.arms[arm].role
                reason = (
                    "more replicates"
                    if cell in self.valid
                    else self._outdated.get(cell) or changes[generator] or changes[method]
                )
                counts[generator, method, reason or "new levels or starts"] += len(task.replicates)
        return counts

    def _change_in(self, role: Role) -> str | None:
        now = self.design.causes[role]
        if not self.chunks:
            return "nothing is stored yet"
        seeded = [chunk for chunk in self.chunks if chunk.record["seed"] == self.design.seed]
        if not seeded:
            return "a new seed"
        earlier = [then for chunk in seeded if (then := chunk.record["functions"].get(str(role)))]
        if not earlier:
            return f"{role} is new"
        nearest = min(
            ([part for part in _CHANGES if then[part] != now[part]] for then in earlier), key=len
        )
        return f"{role} {_CHANGES[nearest[0]]}" if nearest else None
