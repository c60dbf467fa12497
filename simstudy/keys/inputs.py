"""The things outside a study's code that a function reads, and the state that each is in now.

An input is written as `kind:name`, with paths taken from the study's folder:

    file:data.csv    the content of a file, of a folder's files, or of those that fit a pattern
    named:data.csv   the same, for a name that merely occurs in the code or in a command
    list:data/*.csv  the names that fit a pattern
    program:/bin/sh  the content of one of the system's programs
    env:HOME         an environment variable

Its state is a digest, or None if there is no such thing.
"""

import glob
import os
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from simstudy.keys.digests import digest
from simstudy.storage import checksum

States = dict[str, str | None]
CHANGED = "changed while it was in use"  # A state that matches nothing.
_NOT_DATA = {"results", "figures", "__pycache__"}


def name_of(kind: str, path: Path, folder: Path) -> str:
    """The input for an absolute path."""
    return f"{kind}:{path if kind == 'program' else os.path.relpath(path, folder)}"


def state(name: str, folder: Path, variables: Mapping[str, str] = os.environ) -> str | None:
    """The state of an input now."""
    kind, _, rest = name.partition(":")
    if kind == "env":
        return digest(rest, variables[rest]) if rest in variables else None
    path = folder / rest
    with suppress(OSError, ValueError):
        if kind == "list":
            return digest(listing(rest, folder))
        if path.is_file():
            return _checksum(path, signature(path))
        found = files_of(name, folder)
        listed = [(os.path.relpath(p, folder), _checksum(p, signature(p))) for p in found]
        return digest(listed) if listed else None
    return None


def without_scratch(states: States, written: Container[str]) -> States:
    """The inputs, less what the study has `written`. A cache stays: it is made once, then read."""
    return {
        name: state
        for name, state in states.items()
        if name.partition(":")[2] not in written
        or (name.startswith("file:") and state not in (None, CHANGED))
    }


def files_of(name: str, folder: Path) -> list[Path]:
    """The files whose content an input stands for."""
    kind, _, rest = name.partition(":")
    if kind not in ("file", "named"):
        return []
    path = folder / rest
    found = [path] if path.is_file() else _matches(folder, f"{rest}/**" if path.is_dir() else rest)
    return [each for each in found if each.is_file()]


def listing(pattern: str, folder: Path) -> list[str]:
    """The names that fit a pattern."""
    return [os.path.relpath(each, folder) for each in _matches(folder, pattern)]


def _matches(folder: Path, pattern: str) -> list[Path]:
    names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207  It leaves out hidden files.
    return [
        folder / n
        for n in names
        if _NOT_DATA.isdisjoint(set(Path(n).parts) - {*Path(pattern).parts})
    ]


def signature(path: Path) -> tuple[int, int, int] | None:
    """What changes whenever the file does: the time of its last change, its size and inode."""
    try:
        found = path.stat()
    except OSError, ValueError:
        return None
    return found.st_ctime_ns, found.st_size, found.st_ino


@lru_cache(maxsize=1024)
def _large_checksum(path: Path, _: object) -> str:
    return checksum(path)


def _checksum(path: Path, signed: tuple[int, int, int] | None) -> str:
    """Small files are read each time, since two edits can fall within one tick of the clock."""
    return _large_checksum(path, signed) if signed and signed[1] > 1 << 20 else checksum(path)


class Judge:
    """Compares recorded states with those of now, looking at each input only once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._now: States = {}

    def now(self, name: str) -> str | None:
        """The state of an input."""
        if name not in self._now:
            self._now[name] = state(name, self.folder)
        return self._now[name]

    def changed(self, recorded: Mapping[str, str | None], host: str) -> Iterator[str]:
        """The inputs that differ from their states as recorded on this host.

        Another host's programs, and its files outside the study that are not here, are its own.
        """
        elsewhere = host != os.uname().nodename
        for name, then in recorded.items():
            if elsewhere and name.startswith("program:"):
                continue
            now = self.now(name)
            if now != then and not (elsewhere and now is None and ":../" in name):
                yield name


def in_words(name: str) -> str:
    """An input as a message names it."""
    kind, _, rest = name.partition(":")
    return {"env": f"the environment variable {rest}", "list": f"the list of {rest}"}.get(
        kind, rest
    )
