"""Where a worker gets a study from, and how to tell that two workers got the same."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from simstudy.keys.code import Code
from simstudy.study.definition import Definition

_COMPUTING = ("setup", "generator", "step", "method", "metric")


@dataclass
class Origin:
    """A study's file, with `texts` in place of the files on disk; or else the study `pickled`.

    A pickle comes with the `codes` of its functions, whose source only its own process has.
    `path` is where modules are found.
    """

    file: Path | None
    texts: dict[str, str] = field(default_factory=dict)
    pickled: bytes | None = None
    codes: dict[str, Code] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)


class Loaded(NamedTuple):
    """A study as one process has loaded it: without its code, but with the digests of that."""

    study: Definition
    codes: dict[str, Code]
    texts: dict[str, str]
    machine: str

    def difference(self, other: Loaded) -> str | None:
        """What is different in the other load, in words. Processors may differ in last digits."""
        settings = ("name", "seed", "replicates", "level", "null", "reference", "timeout")
        for name in settings:
            if getattr(self.study, name) != getattr(other.study, name):
                return f"the study's {name}"
        ours, theirs = self.study.all(*_COMPUTING), other.study.all(*_COMPUTING)
        if list(map(str, ours)) != list(map(str, theirs)):
            return "the list of the study's functions"
        for role, twin in zip(ours, theirs, strict=True):
            code, its = self.codes[str(role)], other.codes[str(role)]
            if sorted(map(repr, role.settings)) != sorted(map(repr, twin.settings)):
                return f"the list of the levels of {role}"
            if code.packages != its.packages:
                return f"the version of a package that {role} uses"
            for name in sorted(n for n in code.names if code.names[n] != its.names.get(n)):
                return f"the top-level value {name!r}, which {role} uses,"
            exact = self.machine == other.machine and code.digits != its.digits
            if exact or (code.digest, code.levels) != (its.digest, its.levels):
                return f"a top-level value that {role} uses"
        return None
