"""Noticing the data files that the user's code reads without declaring them."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_listeners: list[Callable[[str, int], None]] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one, and it is idle without a listener."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _listeners and not isinstance(arguments[0], int):
            _listeners[-1](os.fsdecode(arguments[0]), arguments[2])

    sys.addaudithook(hook)


@contextmanager
def files_read(is_local: Callable[[str], bool]) -> Iterator[set[Path]]:
    """Collects the local files that local code opens in Python, and does not itself write."""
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
        read -= {path for path in read if path in written or not path.is_file()}
