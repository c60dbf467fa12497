"""How many runs to hold at once. More are quicker; fewer take less memory, and lose less work."""

from collections.abc import Callable
from time import monotonic

import psutil

from simstudy.engine.calling.calls import Outcome
from simstudy.engine.calling.copies import size_of
from simstudy.engine.calling.watch import STOP, Watch
from simstudy.study.roles import Role

BLOCK_BYTES = 48 << 20
BLOCK_RUNS = 20_000
BLOCK_SECONDS = {False: 0.5, True: 8.0}  # Plain functions gain little from a larger block.


class Pace:
    """Remembers how much memory a call of each function has needed."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.peak_mb = 0.0
        self._process = psutil.Process()
        self._bytes: dict[Role, float] = {}
        self._surprises: dict[Role, float] = {}

    def limited(self, role: Role, call: Callable[[Callable[[], bool]], Outcome]) -> Outcome:
        """Make calls until they have taken much longer, or much more memory, than was expected."""
        began, before, grown = monotonic(), self._memory(), 0
        seconds = 2 * BLOCK_SECONDS[bool(role.options.batch)]

        def enough() -> bool:
            nonlocal grown
            grown = self._memory() - before
            late = monotonic() - began > seconds
            return late or grown > 2 * BLOCK_BYTES or bool(self.watch.slots[STOP])

        outcome = call(enough)
        if grown > 2 * BLOCK_BYTES and len(outcome) > 1:
            self._surprises[role] = grown / len(outcome)
        self._bytes[role] = sum(size_of(column[-1]) for column in outcome.columns.values())
        self._memory()
        return outcome

    def bytes_of(self, role: Role) -> float:
        """The memory that one call's outputs take."""
        return 1 + max(self._bytes.get(role, 0), self._surprises.get(role, 0))

    def arms_at_once(self, method: Role, replicates: int) -> int:
        """How many arms of a method to call together. The first call shows what one needs."""
        if not method.options.batch or method not in self._bytes:
            return 1
        return max(1, int(BLOCK_BYTES / self.bytes_of(method) / replicates))

    def next_block(self, size: int, seconds: float, roles: list[Role], arms: int) -> int:
        """The replicates of the next block, after one of this size took so many seconds."""
        batched = any(role.options.batch for role in roles if role.kind == "method")
        held = sum(self.bytes_of(role) for role in roles if role.kind != "method")
        held += max((self.bytes_of(role) for role in roles if role.kind == "method"), default=0)
        most = min(
            32 * size,
            BLOCK_RUNS / max(1, arms if batched else 4),
            BLOCK_SECONDS[batched] * size / seconds,
            BLOCK_BYTES / held,
        )
        return max(1, int(most))

    def _memory(self) -> int:
        used = int(self._process.memory_info().rss)
        self.peak_mb = max(self.peak_mb, used / 1e6)
        return used
