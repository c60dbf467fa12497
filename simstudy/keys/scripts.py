"""What the keys need to know of a function that is written in another language."""

from abc import ABC, abstractmethod
from typing import NamedTuple


class Script(NamedTuple):
    """The code behind such a function.

    digest: of all the code, whatever its comments say.
    versions: of the language and its packages.
    checksums: of each file of code as it was loaded, by its absolute path.
    data: the files that were read while it was loaded.
    strings: the strings in the code.
    sources: the text of the function, and then of those that it calls, by name.
    seeds: whether those speak of a seed.
    reads_environment: whether the code may ask for environment variables.
    """

    digest: str
    versions: dict[str, str]
    checksums: dict[str, str | None]
    data: list[str]
    strings: list[str]
    sources: dict[str, str]
    seeds: bool
    reads_environment: bool


class ScriptFunction(ABC):
    """A callable that describes its own code."""

    @abstractmethod
    def script(self) -> Script:
        """Its code as it will run."""
