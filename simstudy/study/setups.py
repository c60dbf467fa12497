"""Running a study's setup functions, once each."""

import contextlib
import os
import pickle
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from simstudy import storage
from simstudy.study.code.digest import digest
from simstudy.study.code.reads import files_read
from simstudy.study.code.source import is_local
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role
from simstudy.study.running import streams
from simstudy.study.running.copies import private
from simstudy.study.running.outputs import as_dict, faults
from simstudy.study.store import files
from simstudy.study.study import Study


def home(study: Study) -> Path:
    """The folder in which setup functions run."""
    return study.file.parent if study.file else Path.cwd()


def checksums(study: Study, names: Iterable[str]) -> dict[str, str | None]:
    """A checksum for each of these files, or None where there is no such file."""
    paths = {name: home(study) / name for name in sorted(names)}
    return {name: files.checksum(path) if path.is_file() else None for name, path in paths.items()}


@dataclass
class Setups:
    """The outputs of all setup functions, and for each the key of the call that made it."""

    study: Study
    seed: int
    folder: Path
    taken: set[str]
    record: dict[str, Any]
    values: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)

    def keys_for(self, role: Role) -> list[str]:
        """The keys of the setup calls on which this role draws."""
        return sorted({self.keys[name] for name in role.parameters if name in self.keys})

    def run(self, digest_of: Callable[[Role], Any]) -> None:
        """Run or fetch each setup, as soon as its arguments are there."""
        waiting = sorted(self.study.all("setup"), key=lambda role: role.name)
        while waiting:
            available = {"rng", *self.values}
            role = min(
                waiting,
                key=lambda r: (bool(r.lacks(available)), not available.issuperset(r.parameters)),
            )
            role.require(available)
            waiting.remove(role)
            key = digest(
                role.name, self.seed, digest_of(role), self._files(role), self.keys_for(role)
            )
            self.folders.append(self.folder / key)
            outputs, read = self._outputs(role, self.folder / key)
            for name, value in outputs.items():
                if name in NOT_FOR_OUTPUTS | self.taken or name in self.values:
                    raise role.mistake(f"returns {name!r}, a name that is already in use.")
                self.values[name], self.keys[name] = (
                    value,
                    digest(key, sorted(map(str, read.values()))),
                )

    def _files(self, role: Role) -> list[str]:
        digests = checksums(self.study, role.files)
        for name in (name for name, found in digests.items() if found is None):
            raise role.mistake(f"needs the file {name!r}, which is not in {home(self.study)}.")
        return sorted(map(str, digests.values()))

    def _outputs(self, role: Role, folder: Path) -> tuple[dict[str, Any], dict[str, str | None]]:
        """The outputs, and the checksums of the files that were read, declared or not."""
        for path in filter(files.intact, folder.glob("*.pickle")):
            stored = pickle.loads(path.read_bytes())
            storage.refuse_newer(path, stored)
            if stored["read"] == checksums(self.study, stored["read"]):
                return stored["outputs"], stored["read"]
        with files_read(is_local) as paths:
            outputs = self._call(role)
        read = checksums(self.study, [os.path.relpath(path, home(self.study)) for path in paths])
        try:
            content = cloudpickle.dumps(self.record | {"outputs": outputs, "read": read})
        except (TypeError, pickle.PicklingError) as error:
            raise role.mistake(f"returns something that cannot be stored: {error}.") from None
        shutil.rmtree(folder, ignore_errors=True)
        files.write_checked(folder, content, ".pickle")
        return pickle.loads(content)["outputs"], read

    def _call(self, role: Role) -> dict[str, Any]:
        seeds = streams.seeds((self.seed, "setup", role.name), range(1))
        supply = self.values | {"rng": streams.generators(seeds)[0]}
        arguments = {name: private(supply[name]) for name in role.parameters if name in supply}
        with (
            contextlib.chdir(home(self.study)),
            threadpool_limits(1),
            streams.globals_seeded(seeds[0]),
        ):
            try:
                outputs = role.function(**arguments)
            except Exception as error:
                raise StudyError(f"The {role} failed.\n{users_traceback(error)}") from None
        outputs = as_dict(role, outputs)
        for fault in faults(role, "truth", [outputs.get("truth", 0.0)]).values():
            raise fault if isinstance(fault, StudyError) else role.mistake(f"failed: {fault}.")
        return outputs
