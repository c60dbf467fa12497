"""How a supervisor asks a worker for a design, and the answer if there is none yet."""

from dataclasses import dataclass, field
from pathlib import Path

from simstudy.study.roles import Added, Role


@dataclass(frozen=True)
class Request:
    """Which design is wanted. `token` is new for each command; see `settings.function_key`."""

    out: Path
    seed: int | None
    replicates: int | None
    token: str
    added: Added = field(default_factory=dict)


class Unprepared(Exception):
    """A setup or a step must be called before the study's runs are even known."""

    @property
    def role(self) -> Role:
        """That function, without its code."""
        return self.args[0]
