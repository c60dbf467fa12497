"""Loading an R file, in this process or in a child, and what that tells us of it."""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy.keys import inputs
from simstudy.keys.digests import digest
from simstudy.r import from_r, to_r
from simstudy.study.errors import StartAgain, StudyError
from simstudy.study.places import python_path


@dataclass(frozen=True)
class RFile:
    """An R file as it was loaded, with the files that it sources.

    home: the name of the R environment that holds its definitions.
    digest: covers the code without its comments and layout, and the data that loading it read.
    texts: the text of each file of code.
    data: the files that were opened while it was loaded.
    functions: for each, which formals are `required`, the `names` in it, its `source` and `doc`.
    versions: of R and its packages.
    states: the checksum of each of the files of code and data.
    installed: the signature of each package's DESCRIPTION, which a new installation changes.
    """

    path: Path
    folder: Path
    home: str
    digest: str
    texts: dict[str, str]
    data: list[str]
    strings: list[str]
    functions: dict[str, dict[str, Any]]
    versions: dict[str, str]
    states: inputs.States
    installed: dict[str, object]

    def is_current(self) -> bool:
        """Whether loading it again would give the same."""
        same = all(inputs.signature(Path(path)) == then for path, then in self.installed.items())
        return same and all(_state(path) == then for path, then in self.states.items())


_here: dict[tuple[Path, Path], RFile] = {}
_elsewhere: dict[tuple[Path, Path], RFile] = {}


def load(path: Path, folder: Path, texts: Mapping[str, str], again: bool = False) -> RFile:
    """Load a file into this process's R, unless that has been done. `texts` stand in for files."""
    if again or (path, folder) not in _here:
        _here[path, folder] = _load(path, folder, texts)
    return _here[path, folder]


def inspect(path: Path, folder: Path) -> RFile:
    """The file as it is now. A child process loads it, since R can crash or hang."""
    if (known := _elsewhere.get((path, folder))) and known.is_current():
        return known
    _elsewhere[path, folder] = found = _load_in_child(path, folder, {})
    return found


def _load_in_child(path: Path, folder: Path, variables: dict[str, str]) -> RFile:
    with tempfile.NamedTemporaryFile() as reply:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "simstudy.r", path, folder, reply.name],
            env=os.environ | {"PYTHONPATH": python_path()} | variables,
            stdin=subprocess.DEVNULL,
        )
        if not (content := reply.read()):
            raise StudyError(f"Loading {path} ended R (exit status {child.returncode}).")
    if isinstance(found := pickle.loads(content), StartAgain):
        return _load_in_child(path, folder, variables | found.variables)
    if isinstance(found, StudyError):
        raise found
    return found


def _load(path: Path, folder: Path, texts: Mapping[str, str]) -> RFile:
    if str(path) not in texts and not path.is_file():
        raise StudyError(f"There is no R file {path}.")
    from simstudy.r import embedded

    # The name goes into kept objects, so it must be the same wherever the study's folder is.
    home = os.path.relpath(path, folder)
    while any(other.home == home for key, other in _here.items() if key != (path, folder)):
        home += "'"
    request = {"id": home, "path": path, "folder": folder, "texts": texts}
    answer = embedded.ask("load_file", [to_r.encode(request)], seed=b"")
    if answer.error:
        lines = [f"{path} could not be loaded: {answer.error[0]}"]
        raise StudyError("\n  ".join(lines + [c for c in answer.calls or () if ", line " in c]))
    found = from_r.decode(answer.value)
    data = sorted(map(os.path.normpath, answer.opened or ()))
    packages = found["packages"]
    states = {name: _state(name) for name in data}
    return RFile(
        path=path,
        folder=folder,
        home=home,
        digest=digest(found["code"], sorted(states[name] or "" for name in data)),
        texts=found["texts"],
        data=data,
        strings=list(filter(None, found["strings"])),
        functions=dict(found["functions"]),
        versions={name: version for name, (version, _) in packages.items()},
        states=states | {name: _checksum(text) for name, text in found["texts"].items()},
        installed={file: inputs.signature(Path(file)) for _, file in packages.values()},
    )


def _state(path: str) -> str | None:
    return inputs.state(f"file:{path}", Path("/"))


def _checksum(text: str) -> str:
    """What `storage.checksum` gives for a file with this text."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
