"""Telling whether stored files are intact and current, and who is working on them."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from simstudy.storage import FORMAT, write_atomically
from simstudy.study.errors import StudyError


def checksum(path: Path) -> str:
    """A digest of the file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def write_checked(folder: Path, content: bytes, suffix: str) -> Path:
    """Store content under its own checksum, by which `intact` will know it."""
    name = hashlib.sha256(content).hexdigest()[:32]
    return write_atomically(folder / f"{name}{suffix}", content)


def intact(path: Path) -> bool:
    """Whether a file from `write_checked` still holds what was written."""
    return checksum(path) == path.stem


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

    def read(self) -> dict[str, Any]:
        """The record, which is empty if there is none."""
        return read_json(self.path) or {"inputs": None, "files": {}}

    def damaged(self) -> list[Path]:
        """The recorded files that are now missing or different."""
        files = {self.folder / name: held for name, held in self.read()["files"].items()}
        return [path for path, held in files.items() if not path.exists() or checksum(path) != held]

    def holds(self, inputs: object) -> bool:
        """Whether the files were made from these inputs, and are untouched."""
        return bool(self.read()["inputs"] == inputs) and not self.damaged()

    def write(self, inputs: object, paths: Iterable[Path]) -> None:
        """Record new files, and remove the untouched ones of ours that they leave behind."""
        files = {path.name: checksum(path) for path in paths}
        for name, held in self.read()["files"].items():
            old = self.folder / Path(name).name
            if name not in files and old.exists() and checksum(old) == held:
                old.unlink()
        write_json(self.path, {"format": FORMAT, "inputs": inputs, "files": files})


def lock(folder: Path) -> IO[str]:
    """Claim a study's results until the returned file is closed.

    The system drops the claim when its holders die, so a lock is never left by a dead run.
    """
    folder.mkdir(parents=True, exist_ok=True)
    file = (folder / ".lock").open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with file:
            file.seek(0)
            raise StudyError(
                f"Another run ({file.read() or 'just started'}) is already working on {folder}. "
                "Wait for it, stop it, or choose another output folder."
            ) from None
    file.truncate(0)
    file.write(f"process {os.getpid()} on {os.uname().nodename}")
    file.flush()
    return file
