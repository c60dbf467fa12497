"""The stored outputs of setup functions.

A folder, named by the call's key, has a record and a file for each output. Large arrays stand in
those files as they do in memory, so that they can be mapped and need not be copied.
"""

import functools
import io
import mmap
import pickle
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import cloudpickle

from simstudy import storage
from simstudy.store import files

LARGE = 1 << 18
_ALIGNMENT = 64
_CACHED = type(functools.cache(len))


def dumps(value: Any, by_name: Mapping[str, Any], buffers: list[Any] | None = None) -> bytes:
    """A pickle in which the objects `by_name` are only named. Large arrays go into `buffers`."""
    names, content = {id(item): name for name, item in by_name.items()}, io.BytesIO()

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return names.get(id(item))

        def reducer_override(self, item: Any) -> Any:
            if type(item) is _CACHED and item.__module__.startswith("__"):
                return _cached, (item.__wrapped__, item.cache_parameters())
            return super().reducer_override(item)

    def in_band(buffer: pickle.PickleBuffer) -> bool:
        if buffers is None or buffer.raw().nbytes < LARGE:
            return True
        buffers.append(buffer.raw())
        return False

    Pickler(content, protocol=5, buffer_callback=in_band).dump(value)
    return content.getvalue()


def _cached(function: Any, settings: dict[str, Any]) -> Any:
    """A notebook's cached function. Pickle would only name it, and no other process has it."""
    return functools.lru_cache(**settings)(function)


def loads(content: bytes, by_name: Mapping[str, Any], buffers: Any = None) -> Any:
    """The reverse of `dumps`."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return by_name[name]

    return Unpickler(io.BytesIO(content), buffers=buffers).load()


class StoredOutput:
    """One output in its file."""

    def __init__(self, folder: Path, entry: Mapping[str, Any], by_name: Mapping[str, Any]) -> None:
        self.path, self.spans, self.by_name = folder / entry["file"], entry["spans"], by_name
        with self.path.open("rb") as file:
            self.pickled = file.read(entry["pickled"])

    def load(self) -> Any:
        """A new copy of the value. Its large arrays are copied only where they are written to."""
        if not self.spans:
            return loads(self.pickled, self.by_name)
        with self.path.open("rb") as file:
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        return loads(self.pickled, self.by_name, [view[a:b] for a, b in self.spans])


def write(
    folder: Path, record: dict[str, Any], values: Mapping[str, Any], by_name: Mapping[str, Any]
) -> dict[str, Any]:
    """Store values. `record["outputs"]` has an entry for each, to which its file is added."""
    shutil.rmtree(folder, ignore_errors=True)
    for number, (name, value) in enumerate(values.items()):
        buffers: list[Any] = []
        pickled, path, spans = dumps(value, by_name, buffers), folder / f"{number}.pickle", []
        with storage.replacing(path) as file:
            file.write(pickled)
            for buffer in buffers:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + buffer.nbytes))
                file.write(buffer)
        record["outputs"][name] |= {
            "file": path.name,
            "checksum": storage.checksum(path),
            "pickled": len(pickled),
            "spans": spans,
        }
    update(folder, record)
    return record


def update(folder: Path, record: dict[str, Any]) -> None:
    """Write the record of a call whose outputs are stored."""
    files.write_json(folder / "record.json", record)


def read(folder: Path, verify: bool = True) -> dict[str, Any] | None:
    """The record of a stored call, if it is there and, with `verify`, its files are whole."""
    record = files.read_json(path := folder / "record.json")
    storage.refuse_newer(path, record)
    for entry in record["outputs"].values() if record and verify else ():
        file = folder / entry["file"]
        if not file.is_file() or storage.checksum(file) != entry["checksum"]:
            return None
    return record
