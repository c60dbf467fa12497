"""Who may write to a study's results: one command at a time, and one study file."""

import errno
import fcntl
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simstudy.storage import write_atomically
from simstudy.store import files
from simstudy.study.errors import StudyError
from simstudy.study.places import argument_for, shipped

NOTEBOOK = "a notebook"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def lock(results: Path) -> Iterator[None]:
    """Keep other commands out. The system drops the lock when its holder dies."""
    results.mkdir(parents=True, exist_ok=True)
    holder = results / ".holder"
    with (results / ".lock").open("a") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            who = holder.read_text() if holder.exists() else "just started"
            raise StudyError(
                f"Another run ({who}) is already working on {results}. "
                "Wait for it, stop it, or choose another output folder."
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise StudyError(
                f"The file system of {results} has no file locks (flock), so two runs could "
                "overwrite each other there. Choose another folder with --out, or ask for it to be "
                "mounted with locks (on Lustre, the option `flock`)."
            ) from None
        try:
            holder.write_text(f"process {os.getpid()} on {os.uname().nodename}")
            yield
        finally:
            with suppress(OSError):
                holder.unlink()


def refuse_other_owner(results: Path, file: Path | None) -> None:
    """Raise if these results belong to another study file, which still makes this study."""
    other = _owner_file(results, _owner(results))
    if other is None or not other.is_file() or (file and other.read_bytes() == file.read_bytes()):
        return
    text = other.read_text(errors="replace")
    if f'"{results.name}"' in text or f"'{results.name}'" in text:
        raise StudyError(
            f"{results} holds the results of {os.path.relpath(other)}, whose study is also named "
            f"{results.name!r}. Give this study another name, or another folder with --out."
        )


def take_ownership(results: Path, file: Path | None) -> None:
    """Record whose results these are. The caller holds the lock."""
    refuse_other_owner(results, file)
    before, now = _owner(results), argument_for(file, results) if file else NOTEBOOK
    if before == NOTEBOOK != now:
        print(f"{results} came from a notebook; its tables will be replaced.", file=sys.stderr)
    if before != now:
        write_atomically(results / ".owner", os.fsencode(now))


def _owner(results: Path) -> str | None:
    with suppress(FileNotFoundError):
        return os.fsdecode((results / ".owner").read_bytes())
    # Format 1 names the file only in the command that reproduces the results.
    command = shlex.split((files.read_json(results / "study.json") or {}).get("command", ""))
    if command[:1] != ["simstudy"]:
        return None
    return command[2] if command[2] in shipped() else f"../../{command[2]}"


def _owner_file(results: Path, owner: str | None) -> Path | None:
    if owner in (None, NOTEBOOK):
        return None
    return shipped().get(owner) or Path(os.path.normpath(results / owner))
