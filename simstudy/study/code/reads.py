"""Noticing the data files that the user's code reads without declaring them."""

import hashlib
import math
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

from simstudy.study.store.files import checksum

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "simstudy.parquet"}
_PATH = (str, bytes, os.PathLike)
_WRITTEN = -1
_listeners: list[Callable[[str, int], None]] = []


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one, and it is idle without a listener."""
    import pyarrow.parquet as pq

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in _EVENTS and isinstance(name := arguments[0] or ".", _PATH):
            _listeners[-1](os.fsdecode(name), arguments[2] if event == "open" else 0)

    sys.addaudithook(hook)
    for reader in (pq.ParquetDataset, pq.ParquetFile):
        reader.__init__ = _announcing(reader.__init__)


def _announcing(read: Callable[..., None]) -> Callable[..., None]:
    """Arrow, and so pandas, opens Parquet files in native code, which no hook hears."""

    @wraps(read)
    def announced(self: Any, *args: Any, **keywords: Any) -> None:
        source = args[0] if args else keywords.get("source", keywords.get("path_or_paths"))
        for name in source if isinstance(source, list) else [source]:
            if isinstance(name, _PATH):
                path = Path(os.fsdecode(name)).expanduser()
                for file in [path, *path.rglob("*")]:
                    sys.audit("simstudy.parquet", file)
        read(self, *args, **keywords)

    return announced


class Opened(dict[Path, int]):
    """Local files and folders, each with the time of its last change when it was first opened."""

    def note(self, path: Path, changed: int) -> None:
        """Keep the first time, unless the file is now written."""
        if changed == _WRITTEN or path not in self:
            self[path] = changed

    def inputs(self, before: float = math.inf) -> set[Path]:
        """The files that were only read, and were last changed before this time, in nanoseconds.

        If their folder was listed, a pattern such as `*.csv` stands for the files yet to come.
        """
        read = {path for path, changed in self.items() if _WRITTEN < changed < before}
        files = {path for path in read if path.is_file()}
        return files | {p.with_name(f"*{p.suffix}") for p in files if p.parent in read and p.suffix}

    def checksums(self, folder: Path, before: float) -> dict[str, str | None]:
        """Those of the inputs. One that has changed since it was opened can match no file.

        A database does not say whether it is opened to write, so a change is taken as the runs'.
        """
        inputs = self.inputs(before)
        edited = {path for path in inputs if path in self and _changed(path) != self[path]}
        lost = {os.path.relpath(p, folder): "changed" for p in edited if not _is_database(p)}
        return checksums(folder, inputs - edited) | lost


@contextmanager
def files_opened(is_local: Callable[[str], bool]) -> Iterator[Opened]:
    """Collects what local code opens in Python."""
    opened = Opened()

    def hear(name: str, flags: int) -> None:
        path = Path(name).absolute()
        if flags & (os.O_WRONLY | os.O_RDWR):
            opened.note(path, _WRITTEN)
        elif path not in opened and not str(path).startswith(_SYSTEM) and path.suffix != ".py":
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            # What a library opens while it is being imported is its own affair.
            nearest = next((f for f in files if "<frozen importlib" in f or is_local(f)), "<frozen")
            if is_local(nearest) and is_local(str(path)) and (changed := _changed(path)):
                opened.note(path, changed)

    _listen()
    _listeners.append(hear)
    try:
        yield opened
    finally:
        _listeners.pop()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


def _changed(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except (OSError, ValueError):
        return None


def checksums(folder: Path, names: Iterable[str | Path]) -> dict[str, str | None]:
    """A checksum for each file or pattern, by its path from the folder; None for no such file."""
    paths = {os.path.relpath(folder / name, folder): folder / name for name in names}
    return {name: _checksum(paths[name]) for name in sorted(paths)}


def _checksum(path: Path) -> str | None:
    if path.name.startswith("*"):
        names = sorted(each.name for each in path.parent.glob(path.name))
        return hashlib.sha256(repr(names).encode()).hexdigest()[:32]
    return checksum(path) if path.is_file() else None
