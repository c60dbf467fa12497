"""Finished runs on their way from a worker to a chunk."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from simstudy.store.columns import Encoded
from simstudy.study.design import Task


class Failure(NamedTuple):
    """Why a run, or a part of it, has no result, and the function to blame.

    A `mistake` is one in how the function is declared or in what it returns, not in its work.
    """

    status: str
    message: str
    culprit: str
    traceback: str = ""
    mistake: bool = False


class Traced(NamedTuple):
    """One call in detail: a fingerprint of each output, and what it did to its random streams.

    `has_arrays` says whether any output, but for the truth, is more than a scalar.
    `is_continuous` says whether they are many different fractions, with no count or label.
    `drew` says whether it drew from a stream of the run's own. `left` describes the state in which
    it left the global generators, and is empty if it did not touch them.
    """

    outputs: dict[str, Any]
    has_arrays: bool
    is_continuous: bool
    drew: bool
    left: str


@dataclass
class Piece:
    """Finished runs of one method; or the kept outputs of a step; or else the data sets.

    names: all the names that the runs offered to metrics.
    lost: those outputs that cannot be restored from the columns, and the kind of their function.
    failures: for each run, what went wrong in it. The first may have ended the run.
    scored: how many runs each metric was called for.
    family: the same for pieces that may share a block: a method's name, or a step's key.
    cost: seconds a run, data included. `longest` is the seconds of the slowest call.
    trace: if asked for, each function's calls in detail.
    origin: the stored runs that these are, scored anew; None if they were computed now.
    """

    task: Task
    columns: Encoded
    names: frozenset[str] = frozenset()
    lost: dict[str, str] = field(default_factory=dict)
    failures: dict[int, list[Failure]] = field(default_factory=dict)
    scored: dict[str, int] = field(default_factory=dict)
    cost: float = 0.0
    longest: float = 0.0
    peak_mb: float = 0.0
    machine: str = ""
    family: str = ""
    trace: dict[str, dict[int, Traced]] = field(default_factory=dict)
    origin: Any = None

    @property
    def size(self) -> int:
        """The number of rows."""
        return max(1, len(self.task.arms)) * len(self.task.replicates)

    @property
    def nbytes(self) -> int:
        """Roughly, the memory that the columns take."""
        total = 0
        for _, values in self.columns.values():
            total += 2 * values.nbytes
            if values.dtype.hasobject:
                total += sum(getattr(item, "nbytes", None) or len(item) for item in values)
        return total
