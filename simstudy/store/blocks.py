"""The index of a chunk: which runs stand in which rows, and what they depend on."""

from pathlib import Path
from typing import NamedTuple

from simstudy.store.columns import Column


class Block(NamedTuple):
    """A rectangle of one method's runs, stored arm after arm from row `offset` of a chunk.

    A step's kept outputs are a block too, whose one "arm" is the step's setting.

    scenario, arms: their keys. `first` and `stop` bound the replicates.
    functions: the generator, the steps and the method, as in "method 'mean'".
    setups: a digest of the setup outputs that the steps and the method took.
    names: all that was offered to metrics. `lost` cannot be restored from the columns.
    metrics: the key of each metric that was computed.
    failures: for each kind of failure, the first row that has it.
    mishaps: the rows whose failure the machine may have caused: a time-out, a crash, no memory.
    longest, cost: the seconds of the slowest call, and of the mean run.
    """

    path: Path
    columns: list[Column]
    scenario: str
    arms: list[str]
    first: int
    stop: int
    offset: int
    functions: list[str]
    setups: str
    names: list[str]
    lost: dict[str, str]
    metrics: dict[str, str]
    failures: dict[str, int]
    mishaps: list[int]
    longest: float
    cost: float
    machine: str

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.arms) * (self.stop - self.first)


class Segment(NamedTuple):
    """Replicates of one scenario and arm, in consecutive rows of a block."""

    first: int
    stop: int
    row: int
    block: Block

    def part(self, first: int, stop: int) -> Segment:
        """Only the replicates within these bounds."""
        first = max(first, self.first)
        return Segment(first, min(stop, self.stop), self.row + first - self.first, self.block)


# Stored work that a task may build on, by the key of an arm or of a step's setting.
Reusable = dict[str, list[Segment]]
