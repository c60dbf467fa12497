"""Telling whether stored files are intact and current."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.storage import FORMAT, checksum, write_atomically

# Gives those of the recorded inputs, read on some host, that differ now.
Changed = Callable[[dict[str, Any], str], Iterable[str]]


def write_checked(folder: Path, content: bytes, suffix: str) -> Path:
    """Store content under its own checksum, by which `intact` will know it."""
    name = hashlib.sha256(content).hexdigest()[:32]
    return write_atomically(folder / f"{name}{suffix}", content)


def intact(path: Path) -> bool:
    """Whether a file from `write_checked` is there, and still holds what was written."""
    with suppress(FileNotFoundError):
        return checksum(path) == path.stem
    return False


def write_json(path: Path, content: Any) -> None:
    """Replace the file with this content."""
    write_atomically(path, json.dumps(content, indent=1).encode())


def read_json(path: Path) -> Any:
    """The file's content, or None if it is absent or damaged."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return None


class Stamp:
    """A record of what some files were made from, and of what they held."""

    def __init__(self, folder: Path, step: str) -> None:
        self.folder, self.path = folder, folder / f".{step}.json"

    @classmethod
    def all_of(cls, folder: Path, kind: str) -> dict[str, Stamp]:
        """The stamps of the steps "NAME.kind" in a folder, by NAME."""
        names = (path.name[1 : -len(f".{kind}.json")] for path in folder.glob(f".*.{kind}.json"))
        return {name: cls(folder, f"{name}.{kind}") for name in names}

    def read(self) -> dict[str, Any]:
        """The record, which is empty if there is none."""
        return read_json(self.path) or {"inputs": None, "files": {}}

    def damaged(self) -> list[Path]:
        """The recorded files that are now missing or different."""
        files = {self.folder / name: held for name, held in self.read()["files"].items()}
        return [path for path, held in files.items() if not path.exists() or checksum(path) != held]

    def holds(self, inputs: object, changed: Changed | None = None) -> bool:
        """Whether the files were made from these inputs, and are untouched.

        Nothing that was read to make them may have `changed` either.
        """
        record = self.read()
        if record["inputs"] != inputs or self.damaged():
            return False
        return not (changed and any(changed(record.get("read", {}), record.get("host", ""))))

    def remove(self) -> None:
        """Delete the record, and those of its files that are untouched."""
        if self.path.exists():
            self.write(None, [])
        self.path.unlink(missing_ok=True)

    def write(self, inputs: object, paths: Iterable[Path], read: Any = None) -> None:
        """Record new files, and remove the untouched ones of ours that they leave behind."""
        files = {path.name: checksum(path) for path in paths}
        for name, held in self.read()["files"].items():
            old = self.folder / Path(name).name
            if name not in files and old.exists() and checksum(old) == held:
                old.unlink()
        watched = {"read": read, "host": os.uname().nodename} if read else {}
        write_json(self.path, {"format": FORMAT, "inputs": inputs, "files": files} | watched)
