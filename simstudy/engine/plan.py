"""Which of a design's runs are stored, and where; which are missing, and why."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from simstudy import storage
from simstudy.keys import inputs, settings
from simstudy.store import chunks, files
from simstudy.store.blocks import Block, Reusable, Segment
from simstudy.store.chunks import Chunk
from simstudy.store.writing import TIMED_OUT
from simstudy.study.design import Design, Setting, Task, rectangles
from simstudy.study.roles import Role

INPUT_CHANGED = "something that the runs read has changed: "
Cell = tuple[int, int]


class Plan:
    """A design beside its store. Chunks that are `known` are not read again.

    valid: the segments that are whole and current, by scenario and arm.
    mishaps: the same, for runs whose failure the machine may have caused. Any other run beats one.
    unscored: segments that lack only scores which can be computed without the method.
    kept: the stored outputs of steps, by scenario and the key of the step's setting.
    """

    def __init__(self, design: Design, known: Iterable[Chunk] = ()) -> None:
        self.design = design
        storage.refuse_newer(path := design.results / "study.json", files.read_json(path))
        for table in design.results.glob("*.parquet"):
            chunks.read_record(table)
        self.chunks = chunks.scan(design.results, known)
        self.valid: dict[Cell, list[Segment]] = {}
        self.mishaps: dict[Cell, list[Segment]] = {}
        self.unscored: dict[Cell, list[Segment]] = {}
        self.kept: dict[tuple[int, str], list[Segment]] = {}
        self._reasons: dict[Cell, str] = {}
        self._scenarios = {scenario.key: place for place, scenario in enumerate(design.scenarios)}
        self._arms = {arm.key: place for place, arm in enumerate(design.arms)}
        self._steps = {step.key: step for arm in design.arms for step in arm.steps}
        self._rejected, self._judge = (
            chunks.rejections(design.results),
            inputs.Judge(design.study.folder),
        )
        self._written = {name for chunk in self.chunks for name in chunk.record.get("written", ())}
        for chunk in self.chunks:
            blocks = [block for block in chunk.blocks if block.scenario in self._scenarios]
            against = self._against(chunk) if blocks else {}
            for block in blocks:
                if step := self._steps.get(block.arms[0]):
                    self._sort_kept(block, self._scenarios[block.scenario], step, against)
                else:
                    self._sort(block, against, chunk.record["timeout"])

    def inputs(self, chunk: Chunk, function: str) -> inputs.States:
        """What a function read for a chunk."""
        return inputs.without_scratch(chunk.record["read"].get(function, {}), self._written)

    def _against(self, chunk: Chunk) -> dict[str, str]:
        """For each function whose work in a chunk cannot be used, the reason."""
        record, found = chunk.record, {}
        for function in self._rejected.get(chunk.path.name, ()):
            found[function] = "the stored runs were set aside, by the check or on request"
        for function, key in self.design.keys.items():
            digits = record["keys"].get(function, key)["digits"]
            if digits != key["digits"] and record["machine"] == self.design.machine:
                found[function] = f"{function} uses a value that has changed"
            for name in self._judge.changed(self.inputs(chunk, function), record["host"]):
                found[function] = INPUT_CHANGED + inputs.in_words(name)
                break
        return found

    def _sort(self, block: Block, against: dict[str, str], timeout: float | None) -> None:
        """Put the segments of a block of runs where they belong, or note why it is outdated."""
        design, scenario = self.design, self._scenarios[block.scenario]
        arms = {p: self._arms[key] for p, key in enumerate(block.arms) if key in self._arms}
        if not arms:
            return
        arm = design.arms[next(iter(arms.values()))]
        current = {n: key for n, key in block.metrics.items() if f"metric {n!r}" not in against}
        block = block._replace(metrics=current)
        unscored = settings.outdated_metrics(design, scenario, block.names, current)
        reason = (
            self._why_outdated(block, scenario, arm, against)
            or self._why_retimed(block, timeout)
            or self._why_refit(block, unscored)
        )
        if not reason:
            retried = block.failures and chunks.FAILURES_OF.format(arm.role) in against
            holes = chunks.failed_rows(block) if retried else []
            for place, number in arms.items():
                for segment, sound in _segments(block, place, holes):
                    if sound or not unscored:
                        into = self.unscored if unscored else self.valid if sound else self.mishaps
                        into.setdefault((scenario, number), []).append(segment)
            if unscored:
                reason = f"{unscored[0]} is new or has changed; only the scores are computed"
            elif retried:
                reason = "failed runs are tried again"
        if reason:
            self._reasons |= {(scenario, number): reason for number in arms.values()}

    def _sort_kept(
        self, block: Block, scenario: int, step: Setting, against: dict[str, str]
    ) -> None:
        takers = self.design.study.all("step", "method", "metric")
        enough = block.lost.keys().isdisjoint(settings.inputs_of(takers))
        rejected = chunks.KEPT_OF.format(step.role) in against
        if enough and not rejected and not self._why_outdated(block, scenario, step, against):
            failed = chunks.failed_rows(block) if block.failures else []
            segments = (segment for segment, _ in _segments(block, 0, failed))
            self.kept.setdefault((scenario, step.key), []).extend(segments)

    def _why_outdated(
        self, block: Block, scenario: int, setting: Setting, against: dict[str, str]
    ) -> str | None:
        """What, beyond their keys, stands against the runs of a block."""
        design = self.design
        for function in (chunks.EVERYTHING, *block.functions):
            if function in against:
                return against[function]
        if block.setups != settings.setups_key(design.setups[scenario], setting.roles):
            return f"{setting.role} draws on a setup that changed"
        roles = [design.scenarios[scenario].role, *setting.roles]
        outputs = set(block.names).difference(*(role.factors for role in roles))
        for name in sorted(outputs & {*design.taken, *design.setups[scenario]}):
            return f"its output {name!r} has a name that is now in use"
        return None

    def _why_retimed(self, block: Block, then: float | None) -> str | None:
        now = self.design.study.timeout
        struck = any(TIMED_OUT in kind for kind in block.failures)
        changed = now != then and (struck or (now and block.longest > now))
        return "the time-out changed" if changed else None

    def _why_refit(self, block: Block, unscored: list[Role]) -> str | None:
        """Why new scores cannot be computed from what is stored and what can be made again."""
        for metric in unscored:
            for name in sorted(settings.inputs_of([metric]) & block.lost.keys()):
                earlier = (r for r in self.design.study.roles if str(r) in block.functions[:-1])
                if block.lost[name] == "method" or any(role.options.varies for role in earlier):
                    return (
                        f"{metric} needs a refit, as it takes {name!r}, which is not stored; "
                        f"Options(keep=[{name!r}]) would avoid that next time"
                    )
        return None

    def current_metrics(self, scenario: int, block: Block) -> set[str]:
        """The metrics whose scores in a block can be used."""
        outdated = settings.outdated_metrics(self.design, scenario, block.names, block.metrics)
        return block.metrics.keys() - {metric.name for metric in outdated}

    def segments(self, scenario: int, arm: int) -> list[Segment]:
        """The cell's stored replicates in order, each once, though chunks may overlap."""
        whole = range(self.design.replicates)
        found = _within(self.valid.get((scenario, arm), ()), [whole])
        if (scenario, arm) in self.mishaps:
            found += _within(self.mishaps[scenario, arm], _gaps(found, whole))
            found.sort(key=lambda segment: segment.first)
        return found

    @cached_property
    def missing(self) -> list[Task]:
        """The runs still to compute, or to score."""
        tasks, whole = [], range(self.design.replicates)
        for scenario, arms in enumerate(self.design.grid):
            gaps = [(a, gap) for a in arms for gap in _gaps(self.segments(scenario, a), whole)]
            tasks += rectangles(scenario, gaps)
        return tasks

    @cached_property
    def used(self) -> list[tuple[int, int, Segment]]:
        """The stored runs with their scenario and arm, in the order of the table of runs."""
        cells = ((s, arm) for s, arms in enumerate(self.design.grid) for arm in arms)
        return [(*cell, segment) for cell in cells for segment in self.segments(*cell)]

    def offers(self) -> set[frozenset[str]]:
        """Each set of names that stored runs offer to metrics."""
        blocks = {(s, id(segment.block)): segment.block for s, _, segment in self.used}
        return {frozenset(b.names).union(self.design.setups[s]) for (s, _), b in blocks.items()}

    def reusable(self, task: Task) -> Reusable:
        """The stored work on which a task can build."""
        found = {}
        for arm in task.arms if self.unscored or self.kept else ():
            setting = self.design.arms[arm]
            found[setting.key] = self.unscored.get((task.scenario, arm), [])
            found |= {s.key: self.kept.get((task.scenario, s.key), []) for s in setting.steps}
        return {key: _within(stored, [task.replicates]) for key, stored in found.items() if stored}

    def reasons(self) -> Counter[tuple[Role, Role, str]]:
        """The number of missing runs for each generator, method and reason."""
        counts: Counter[tuple[Role, Role, str]] = Counter()
        changes = {role: self._change_in(role) for role in self.design.study.roles}
        for task in self.missing:
            generator = self.design.scenarios[task.scenario].role
            for place in task.arms:
                cell, arm = (task.scenario, place), self.design.arms[place]
                edits = filter(None, (changes[role] for role in (generator, *arm.roles)))
                stored = self.valid.get(cell) or self.unscored.get(cell) or []
                more = stored and max(s.stop for s in stored) <= task.replicates.start
                reason = "more replicates" if more else self._reasons.get(cell)
                reason = reason or ("more replicates" if stored else next(edits, None))
                usual = (
                    "new levels or starts, or a setup changed"
                    if any(self.design.setups)
                    else "new levels or starts"
                )
                counts[generator, arm.role, reason or usual] += len(task.replicates)
        return counts

    def _change_in(self, role: Role) -> str | None:
        if not self.chunks:
            return "nothing is stored yet"
        records = [chunk.record for chunk in self.chunks if chunk.blocks]
        if not records:
            return "the stored runs are of format 1; those that the check confirms will be reused"
        seeded = [record for record in records if record["seed"] == self.design.seed]
        if not seeded:
            return "a new seed"
        earlier = [then for record in seeded if (then := record["keys"].get(str(role)))]
        if not earlier:
            return f"{role} is new"
        now = self.design.keys[str(role)]
        nearest = min(
            ([p for p in settings.CHANGES if then[p] != now[p]] for then in earlier), key=len
        )
        return f"{role} {settings.CHANGES[nearest[0]]}" if nearest else None


def _segments(block: Block, place: int, holes: list[int]) -> Iterator[tuple[Segment, bool]]:
    """The rows of a block's arm, less the `holes`; and whether each stretch is free of mishaps."""
    length = block.stop - block.first
    whole = Segment(block.first, block.stop, block.offset + place * length, block)
    left_out, reached = set(holes), block.first
    odd = sorted(r for r in left_out.union(block.mishaps) if whole.row <= r < whole.row + length)
    for row in odd:
        replicate = block.first + row - whole.row
        if reached < replicate:
            yield whole.part(reached, replicate), True
        if row not in left_out:
            yield whole.part(replicate, replicate + 1), False
        reached = replicate + 1
    if reached < block.stop:
        yield whole.part(reached, block.stop), True


def _within(segments: Iterable[Segment], spans: list[range]) -> list[Segment]:
    """The parts of the segments that lie in these ranges, in order and each replicate once."""
    found, ordered = [], sorted(segments, key=lambda segment: segment.first)
    for span in spans:
        reached = span.start
        for segment in ordered:
            if max(reached, segment.first) < min(span.stop, segment.stop):
                found.append(segment.part(reached, span.stop))
                reached = found[-1].stop
    return found


def _gaps(segments: list[Segment], whole: range) -> list[range]:
    edges = [whole.start, *(edge for segment in segments for edge in segment[:2]), whole.stop]
    return [
        range(*pair)
        for pair in itertools.islice(itertools.pairwise(edges), 0, None, 2)
        if pair[0] < pair[1]
    ]
