"""What a worker is doing, in memory that its supervisor can read even after it has died."""

import mmap
from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.store.pieces import Failure

SETTING = 2**32  # A call's number is the place of its setting times this, plus its replicate.
ROLE, FIRST, LAST, DEADLINE, STOP = range(5)


class Call(NamedTuple):
    """A function, by its place in the study, at work on the calls from `first` to `last`."""

    role: int
    first: int
    last: int
    deadline: float


# The calls that earlier workers did not survive, by function and number; and the batches.
Fatal = tuple[dict[tuple[int, int], Failure], list[Call]]


class Halt(BaseException):
    """Raised inside a call that is not to be waited for."""


@dataclass
class Watch:
    """The call in progress, and the calls of this task that earlier workers did not survive.

    The supervisor sets the slot STOP, and sends SIGINT, to have the worker hand over what it has
    finished. Once `halted`, the result of the call in progress is worthless, whatever it returns.
    """

    slots: memoryview[float]
    fatal: dict[tuple[int, int], Failure] = field(default_factory=dict)
    fatal_batches: list[Call] = field(default_factory=list)
    halted: bool = False
    may_halt: bool = False

    @classmethod
    def on(cls, file: int) -> Watch:
        """A watch in this open file, or in no file for -1."""
        return cls(memoryview(mmap.mmap(file, 5 * 8)).cast("d"))

    def halt(self, *_: object) -> None:
        """The handler of SIGINT."""
        if self.slots[STOP] and self.slots[DEADLINE] and self.may_halt:
            self.halted = True
            raise Halt

    def current(self) -> Call | None:
        """The call in progress. A deadline of zero means that there is none."""
        role, first, last, deadline, _ = self.slots.tolist()
        return Call(int(role), int(first), int(last), deadline) if deadline else None

    def replicate(self) -> int | None:
        """The replicate of the call in progress, unless that is on a batch."""
        first, last = self.slots[FIRST], self.slots[LAST]
        return int(first) % SETTING if first == last else None

    def batch_was_fatal(self, role: int, replicates: range) -> bool:
        """Whether a batched call of this function, on any of these replicates, hung or crashed."""
        return any(
            call.role == role
            and call.first % SETTING < replicates.stop
            and call.last % SETTING >= replicates.start
            for call in self.fatal_batches
        )


def timed_out(culprit: str, seconds: float | None) -> Failure:
    """The failure of a function that took too long."""
    return Failure("timeout", f"{culprit} took more than {seconds:g} s", culprit)
