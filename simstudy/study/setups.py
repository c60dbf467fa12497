"""Running a study's setup functions, once each."""

import inspect
import io
import multiprocessing
import os
import pickle
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from simstudy import storage
from simstudy.study.code.digest import digest
from simstudy.study.code.reads import checksums, files_opened
from simstudy.study.code.source import is_local
from simstudy.study.errors import StudyError, users_traceback
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role
from simstudy.study.running import streams
from simstudy.study.running.outputs import as_dict, faults
from simstudy.study.store import files
from simstudy.study.study import Study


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
    read: dict[str, str | None] = field(default_factory=dict)

    def keys_for(self, role: Role) -> list[str]:
        """The keys of the setup calls on which this role draws."""
        return sorted({self.keys[name] for name in role.parameters if name in self.keys})

    def run(self, causes_of: Callable[[Role], Any]) -> None:
        """Run or fetch each setup, as soon as its arguments are there."""
        waiting = sorted(self.study.all("setup"), key=lambda role: role.name)
        done: list[Role] = []
        while waiting:
            have = {"rng", *self.values}
            role = min(
                waiting, key=lambda r: (bool(r.lacks(have)), len(r.parameters.keys() - have))
            )
            role.require(have)
            waiting.remove(role)
            declared = self._files(role)
            key = digest(role.name, self.seed, causes_of(role), declared, self.keys_for(role))
            self.folders.append(self.folder / key)
            stored = self._fetch(role, self.folder / key)
            self.read |= declared | stored["read"]
            for name, value in stored["outputs"].items():
                if name in NOT_FOR_OUTPUTS | self.taken or name in self.values:
                    raise role.mistake(f"returns {name!r}, a name that is already in use.")
                for early in (early for early in done if name in early.parameters):
                    raise early.mistake(f"ran before {name!r} was there. Give it no default.")
                self.values[name], self.keys[name] = value, digest(key, stored["read"])
            done.append(role)

    def _files(self, role: Role) -> dict[str, str | None]:
        found = checksums(self.study.folder, role.files)
        for name in (name for name in found if found[name] is None):
            raise role.mistake(f"needs the file {name!r}, which is not in {self.study.folder}.")
        return found

    def _fetch(self, role: Role, folder: Path) -> dict[str, Any]:
        """The `outputs`, and checksums of the files that were `read`, declared or not."""
        for path in filter(files.intact, folder.glob("*.pickle")):
            storage.refuse_newer(path, stored := _load(role, path.read_bytes()))
            if stored["read"] == checksums(self.study.folder, stored["read"]):
                return stored
        content = self._in_a_process(role)
        shutil.rmtree(folder, ignore_errors=True)
        files.write_checked(folder, content, ".pickle")
        return _load(role, content)

    def _in_a_process(self, role: Role) -> bytes:
        """Only its outputs may outlast a setup: later, they are all that is left of it."""

        def serve(pipe: Connection) -> None:
            try:
                pipe.send(self._call(role))
            except (StudyError, KeyboardInterrupt) as error:
                pipe.send(error)

        ours, theirs = multiprocessing.Pipe(duplex=False)
        with ours, theirs:
            process = multiprocessing.get_context("fork").Process(target=serve, args=(theirs,))
            process.start()
            theirs.close()
            try:
                answer = ours.recv()
            except EOFError:
                raise role.mistake("ended its process.") from None
            except KeyboardInterrupt:
                process.kill()
                raise
            finally:
                process.join()
        if isinstance(answer, BaseException):
            raise answer
        return bytes(answer)

    def _call(self, role: Role) -> bytes:
        seeds = streams.seeds((self.seed, "setup", role.name), range(1))
        supply = self.values | {"rng": streams.generators(seeds)[0]}
        streams.seed_globals(seeds[0])
        threadpool_limits(1)
        os.chdir(home := self.study.folder)
        try:
            with files_opened(is_local) as opened:
                outputs = role.function(**{n: supply[n] for n in role.parameters if n in supply})
        except Exception as error:
            raise StudyError(f"The {role} failed.\n{users_traceback(error)}") from None
        outputs = as_dict(role, outputs)
        for fault in faults(role, "truth", [outputs.get("truth", 0.0)]).values():
            raise fault if isinstance(fault, StudyError) else role.mistake(f"failed: {fault}.")
        try:
            read = checksums(home, opened.inputs())
            return _dump(role, self.record | {"outputs": outputs, "read": read})
        except Exception as error:
            raise role.mistake(f"returns something that cannot be stored: {error}.") from None


def _by_name(role: Role) -> dict[str, Any]:
    """What must come back as the very same object: the file's own code, and global generators."""
    names = getattr(inspect.unwrap(role.function), "__globals__", {})
    own = {
        name: item
        for name, item in names.items()
        if isinstance(item, type | FunctionType)
        and item.__module__ == names.get("__name__")
        and item.__name__ == name
    }
    return own | streams.GLOBALS


def _dump(role: Role, value: Any) -> bytes:
    names, content = {id(item): name for name, item in _by_name(role).items()}, io.BytesIO()

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            return names.get(id(item))

    Pickler(content).dump(value)
    return content.getvalue()


def _load(role: Role, content: bytes) -> dict[str, Any]:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return _by_name(role)[name]

    return dict(Unpickler(io.BytesIO(content)).load())
