"""What a worker is doing, in memory that its supervisor can read even after it has died."""

import mmap
from dataclasses import dataclass, field
from typing import NamedTuple

ARM = 2**32  # A run's number is its arm times this, plus its replicate.


class Failure(NamedTuple):
    """Why a run has no result, and the function to blame. A mistake is one of declaration."""

    status: str
    message: str
    culprit: str
    traceback: str = ""
    mistake: bool = False


class Call(NamedTuple):
    """A function, by its place in the study, at work on the runs from `first` to `last`."""

    role: int
    first: int
    last: int
    deadline: float


ROLE, FIRST, LAST, DEADLINE = range(4)


@dataclass
class Watch:
    """The call in progress, and the calls of this task that earlier workers did not survive."""

    slots: "memoryview[float]" = field(
        default_factory=lambda: memoryview(mmap.mmap(-1, 32)).cast("d")
    )
    fatal: dict[tuple[int, int], Failure] = field(default_factory=dict)
    fatal_batches: list[Call] = field(default_factory=list)

    def current(self) -> Call | None:
        """The call in progress. A deadline of zero means that there is none."""
        role, first, last, deadline = self.slots.tolist()
        return Call(int(role), int(first), int(last), deadline) if deadline else None

    def distrusts(self, role: int, replicates: range) -> bool:
        """Whether a batched call of this function on any of these replicates was fatal."""
        return any(
            call.role == role
            and call.first % ARM < replicates.stop
            and call.last % ARM >= replicates.start
            for call in self.fatal_batches
        )


def timed_out(culprit: str, seconds: float | None) -> Failure:
    """The failure of a function that took too long."""
    return Failure("timeout", f"{culprit} took more than {seconds:g} s", culprit)
