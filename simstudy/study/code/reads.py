"""Noticing the data files that the user's code reads without declaring them."""

import hashlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from simstudy.study.store.files import checksum

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_EVENTS = {"open", "os.listdir", "os.scandir"}
_listeners: list[Callable[[str, int], None]] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one, and it is idle without a listener."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in _EVENTS and not isinstance(arguments[0], int):
            _listeners[-1](os.fsdecode(arguments[0] or "."), arguments[2] if event == "open" else 0)

    sys.addaudithook(hook)


@contextmanager
def files_read(is_local: Callable[[str], bool]) -> Iterator[set[Path]]:
    """Collects the local files that local code opens in Python, and does not itself write.

    If it listed their folder, a pattern such as `*.csv` stands for the files that may yet come.
    """
    read: set[Path] = set()
    written: set[Path] = set()

    def hear(name: str, flags: int) -> None:
        path = Path(name).absolute()
        if flags & (os.O_WRONLY | os.O_RDWR):
            written.add(path)
        elif is_local(str(path)) and not str(path).startswith(_SYSTEM) and path.suffix != ".py":
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            # What a library opens while it is being imported is its own affair.
            nearest = next((f for f in files if "<frozen importlib" in f or is_local(f)), "<frozen")
            if is_local(nearest):
                read.add(path)

    _listen()
    _listeners.append(hear)
    try:
        yield read
    finally:
        _listeners.pop()
        files = {path for path in read - written if path.is_file()}
        patterns = {p.with_name(f"*{p.suffix}") for p in files if p.parent in read and p.suffix}
        read.clear()
        read.update(files, patterns)


def checksums(folder: Path, names: Iterable[str | Path]) -> dict[str, str | None]:
    """A checksum for each file or pattern, by its path from the folder; None for no such file."""
    paths = {os.path.relpath(folder / name, folder): folder / name for name in names}
    return {name: _checksum(paths[name]) for name in sorted(paths)}


def _checksum(path: Path) -> str | None:
    if path.name.startswith("*"):
        names = sorted(each.name for each in path.parent.glob(path.name))
        return hashlib.sha256(repr(names).encode()).hexdigest()[:32]
    return checksum(path) if path.is_file() else None
