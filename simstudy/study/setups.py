"""Running a study's setup functions, once each."""

import contextlib
import pickle
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from simstudy.study.code.digest import digest
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role
from simstudy.study.running import streams
from simstudy.study.running.copies import private
from simstudy.study.store import files
from simstudy.study.study import Study


def home(study: Study) -> Path:
    """The folder in which setup functions run."""
    return study.file.parent if study.file else Path.cwd()


def file_digests(study: Study, role: Role) -> list[str | None]:
    """A checksum for each file that the role declares, or None where there is no such file."""
    paths = [home(study) / name for name in sorted(role.files)]
    return [files.checksum(path) if path.is_file() else None for path in paths]


@dataclass
class Setups:
    """The outputs of all setup functions, and for each the key of the call that made it."""

    study: Study
    seed: int
    folder: Path
    taken: set[str]
    values: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)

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
            for name, value in self._outputs(role, self.folder / key).items():
                if name in NOT_FOR_OUTPUTS | self.taken or name in self.values:
                    raise role.mistake(f"returns {name!r}, a name that is already in use.")
                self.values[name], self.keys[name] = value, key

    def _files(self, role: Role) -> list[str | None]:
        digests = file_digests(self.study, role)
        if None in digests:
            name = sorted(role.files)[digests.index(None)]
            raise role.mistake(f"needs the file {name!r}, which is not in {home(self.study)}.")
        return digests

    def _outputs(self, role: Role, folder: Path) -> dict[str, Any]:
        for path in folder.glob("*.pickle"):
            if files.intact(path):
                return dict(pickle.loads(path.read_bytes()))
        outputs = self._call(role)
        try:
            content = cloudpickle.dumps(dict(outputs))
        except (TypeError, pickle.PicklingError) as error:
            raise role.mistake(f"returns something that cannot be stored: {error}.") from None
        shutil.rmtree(folder, ignore_errors=True)
        files.write_checked(folder, content, ".pickle")
        return dict(pickle.loads(content))

    def _call(self, role: Role) -> Mapping[str, Any]:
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
        if not isinstance(outputs, Mapping):
            raise role.mistake(
                f"must return a dict of named outputs, not {type(outputs).__name__}."
            )
        return outputs
