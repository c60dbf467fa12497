"""What holds for every file that simstudy writes: it is whole or absent, and knows its format."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

FORMAT = 2


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> Path:
    """Replace the file with this content, and return its path."""
    with replacing(path) as file:
        file.write(content)
    return path


def refuse_newer(path: Path, record: dict[str, Any] | None) -> None:
    """Raise if a file's record of itself gives a format that this release does not know."""
    if record and record.get("format", FORMAT) > FORMAT:
        raise ValueError(
            f"{path} has format version {record['format']}, newer than the {FORMAT} that this "
            "simstudy knows. Upgrade simstudy, or choose another folder. Nothing was changed."
        )


def checksum(path: Path) -> str:
    """A digest of the file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
