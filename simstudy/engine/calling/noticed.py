"""What the user's functions have read, and which files are the study's own work."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from simstudy.keys import inputs
from simstudy.keys.inputs import CHANGED, States


@dataclass
class Noticed:
    """The inputs of each function, in the states in which it read them.

    written: those of them that the study has written itself, without their kinds.
    """

    read: dict[str, States] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)

    def note(self, function: str, name: str, state: str | None) -> bool:
        """Take in one reading, and say whether it is news.

        An input that was read in two states has changed while in use, unless the study has only
        made a file that it did not find.
        """
        states = self.read.setdefault(function, {})
        if name in states:
            before = states[name]
            was_made = name.partition(":")[2] in self.written and None in (before, state)
            if before != state:
                state = (before or state) if was_made else CHANGED
            if before == state:
                return False
        states[name] = state
        return True

    def add(self, other: Noticed) -> None:
        """Take in all that another has noticed."""
        self.written |= other.written
        for function, states in other.read.items():
            for name, state in states.items():
                self.note(function, name, state)

    def of(self, functions: Iterable[str]) -> States:
        """The inputs of these functions together."""
        merged = Noticed(written=self.written)
        for function in functions:
            merged.add(Noticed({"": self.read.get(function, {})}))
        return inputs.without_scratch(merged.read.get("", {}), self.written)
