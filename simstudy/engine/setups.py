"""Running a study's setup functions in a worker, or finding their outputs in the store."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

from simstudy.engine.calling import copies
from simstudy.engine.calling.calls import Caller, Outcome, Runs
from simstudy.engine.calling.noticed import Noticed
from simstudy.engine.request import Unprepared
from simstudy.keys import inputs, inspection, settings
from simstudy.keys.digests import digest
from simstudy.keys.machine import machine
from simstudy.keys.values import Describer
from simstudy.storage import FORMAT
from simstudy.store import setups
from simstudy.study import levels, streams
from simstudy.study.checks import factors, taken_names
from simstudy.study.definition import Definition
from simstudy.study.design import SetupOutput
from simstudy.study.errors import StudyError
from simstudy.study.names import NOT_FOR_OUTPUTS
from simstudy.study.roles import Role

CHEAP_SECONDS = 2.0  # A setup that takes no longer is run again to check it.
Outputs = dict[str, SetupOutput]


@dataclass
class SetupCall:
    """One call of a setup: at the levels of the factors that it depends on, and on its inputs."""

    role: Role
    levels: dict[str, Any]
    inputs: Outputs
    folder: Path
    record: dict[str, Any] = field(default_factory=dict)


class Setups:
    """The setup outputs of each scenario.

    identities: the key of each function. Unless `may_compute`, a missing output is `Unprepared`.
    """

    def __init__(
        self,
        study: Definition,
        seed: int,
        results: Path,
        identities: Mapping[str, str],
        callers: Mapping[str, Caller],
        may_compute: bool,
    ) -> None:
        self.study, self.seed, self.folder = study, seed, results.absolute() / "setup"
        self.identities, self.callers, self.may_compute = identities, callers, may_compute
        self.calls: dict[Path, SetupCall] = {}
        self.fresh: list[SetupCall] = []
        self._noticed, self._judge = Noticed(), inputs.Judge(study.folder)
        self._factors = set(factors(study, "generator"))

    def of(self, scenario: Mapping[str, Any]) -> Outputs:
        """The outputs for a scenario's levels. Each setup runs once its arguments are there."""
        waiting = sorted(self.study.all("setup"), key=lambda role: role.name)
        found: Outputs = {}
        done: list[Role] = []
        while waiting:
            have = {"rng", *found, *scenario}
            role = min(
                waiting, key=lambda r: (bool(r.lacks(have)), len(r.parameters.keys() - have))
            )
            if role.lacks(have) and any(self._factors & {*r.lacks(have)} for r in waiting):
                break  # They are for another generator.
            role.require(have)
            waiting.remove(role)
            call = self._call_for(role, scenario, found)
            for name, entry in call.record["outputs"].items():
                if name in NOT_FOR_OUTPUTS | taken_names(self.study) or name in found:
                    raise role.mistake(f"returns {name!r}, a name that is already in use.")
                for early in (early for early in done if name in early.parameters):
                    raise early.mistake(f"ran before {name!r} was there. Give it no default.")
                found[name] = SetupOutput(entry["digest"], call.folder)
            done.append(role)
        return found

    def differences(self, calls: list[SetupCall]) -> Iterator[tuple[SetupCall, str]]:
        """Run these calls again, and give each output that now differs.

        A costly call is run only if a file that it left has been replaced, as it may be a cache.
        """
        spent, tried = 0.0, set()
        for call in calls:
            costly = call.record["seconds"] > CHEAP_SECONDS or (call.role in tried and spent > 0.25)
            replaced = call not in self.fresh and any(
                self._judge.now(name) not in (None, then)
                for name, then in call.record["left"].items()
            )
            if costly and not replaced:
                continue
            tried.add(call.role)
            spent += call.record["seconds"]
            with _keeping_dates(
                self.study.folder / n.partition(":")[2] for n in call.record["left"]
            ):
                then, outcome = call.record["outputs"], self._run(call)
            now = {n: self._entry(call.role, column[0]) for n, column in outcome.columns.items()}
            part = "digest" if call.record["machine"] == machine() else "rough"
            for name in sorted(then.keys() | now.keys()):
                both = [side.get(name, {}) for side in (then, now)]
                comparable = all(side.get("plain", True) for side in both)
                differs = comparable and both[0].get(part) != both[1].get(part)
                if differs and not call.role.options.may_vary(name):
                    yield call, name
                    break
            else:
                if replaced:  # This call has shown whether it reads those files or writes them.
                    read = call.record["read"] | self._read_by(call.role)
                    setups.update(call.folder, call.record | {"read": read, "left": {}})

    def _call_for(self, role: Role, scenario: Mapping[str, Any], found: Outputs) -> SetupCall:
        taken = {name: found[name] for name in role.parameters if name in found}
        given = {name: scenario[name] for name in role.parameters if name in scenario}
        for output in taken.values():
            given |= self.calls[output.folder].levels
        key = digest(
            role.name,
            self.seed,
            self.identities[str(role)],
            repr(sorted(given.items())),
            settings.setups_key(taken, [role]),
            [self.identities[str(g)] for g in self.study.all("generator") if _is_named(given)],
        )
        if (folder := self.folder / key) not in self.calls:
            call = SetupCall(role, given, taken, folder)
            call.record = self._stored(call) or self._compute(call)
            self.calls[folder] = call
        return self.calls[folder]

    def _stored(self, call: SetupCall) -> dict[str, Any] | None:
        record = setups.read(call.folder)
        if not record or any(self._judge.changed(record["read"], record["host"])):
            return None
        digits = self.callers[str(call.role)].reads.codes[str(call.role)].digits
        return record if record["digits"] == digits or record["machine"] != machine() else None

    def _compute(self, call: SetupCall) -> dict[str, Any]:
        if not self.may_compute:
            raise Unprepared(call.role.outline())
        role, reads = call.role, self.callers[str(call.role)].reads
        with reads.files_left() as left:
            outcome = self._run(call)
        values = {name: column[0] for name, column in outcome.columns.items()}
        record = {
            "format": FORMAT,
            "function": str(role),
            "seed": self.seed,
            "outputs": {name: self._entry(role, value) for name, value in values.items()},
            "read": self._read_by(role),
            "left": left,
            "digits": reads.codes[str(role)].digits,
            "seconds": float(outcome.seconds[0]),
            "machine": machine(),
            "host": os.uname().nodename,
        }
        self.fresh.append(call)
        try:
            return setups.write(call.folder, record, values, own_objects(role))
        except OSError:
            raise
        except Exception as error:
            raise role.mistake(f"returns something that cannot be stored: {error}.") from None

    def _read_by(self, role: Role) -> inputs.States:
        self._noticed.add(self.callers[str(role)].reads.news())
        return self._noticed.of([str(role)])

    def _run(self, call: SetupCall) -> Outcome:
        role = call.role
        supply = call.levels | load(self.study, call.inputs)
        arguments = {name: [supply[name]] for name in role.parameters if name in supply}
        stream = (self.seed, "setup", role.name, *[levels.label(call.levels)][: len(call.levels)])
        with chdir(self.study.folder):
            runs = Runs([0], arguments, lambda: streams.seeds(stream, range(1)))
            outcome = self.callers[str(role)](runs)
        for failure in outcome.failures.values():
            said = failure.traceback
            raise StudyError(said if failure.mistake else f"The {role} failed.\n{said}")
        for faults in outcome.faults.values():
            raise role.mistake(f"failed: {', '.join(faults.values())}.")
        return outcome

    def _entry(self, role: Role, value: Any) -> dict[str, Any]:
        """An output counts by its content, and by any code or variables that it refers to."""
        reach = inspection.reach_of(self.study, role)
        found = reach.fingerprint(value)
        referred = [reach.finish(), reach.modules.versions if not found.plain else {}]
        whole = self.identities[str(role)] if reach.unreadable or reach.sourceless else ""
        return {
            "digest": digest(found.exact, referred, whole),
            "rough": digest(found.rough, referred, whole),
            "plain": found.plain,
            "streams": bool(reach.streams),
        }


@contextmanager
def _keeping_dates(paths: Iterable[Path]) -> Iterator[None]:
    """A gzip file holds the time of its writing. Written again alike, it must not look changed."""
    dates = {}
    for path in (path for path in paths if path.suffix == ".gz"):
        with suppress(OSError), path.open("rb") as file:
            dates[path] = file.read(8)
    yield
    for path, before in dates.items():
        with suppress(OSError), path.open("r+b") as file:
            if before.startswith(b"\x1f\x8b") and file.read(4) == before[:4]:
                file.write(before[4:])


def _is_named(given: Mapping[str, Any]) -> bool:
    """Whether a level is a named tuple, whose class may hold code."""
    return any(hasattr(level, "_fields") for level in given.values())


def load(study: Definition, outputs: Outputs) -> dict[str, Any]:
    """The values of setup outputs. A large one stays in its file until a call takes it."""
    return {name: _loader(study, output.folder)(name) for name, output in outputs.items()}


@functools.lru_cache(maxsize=32)
def _loader(study: Definition, folder: Path) -> Callable[[str], Any]:
    record = setups.read(folder, verify=False)
    if record is None:
        raise StudyError(f"During the run, {folder} vanished. Run the same command again.")
    role = next(role for role in study.roles if str(role) == record["function"])

    @functools.cache
    def value_of(name: str) -> Any:
        entry = record["outputs"][name]
        stored = setups.StoredOutput(folder, entry, own_objects(role))
        if stored.spans and not entry["streams"]:
            return stored
        value = stored.load()
        if entry["streams"]:
            (finder := Describer(study.folder)).describe(value)
            copies.share(finder.streams)
        return value

    return value_of


def forget() -> None:
    """Load outputs afresh from now on, since some have been replaced."""
    _loader.cache_clear()


def own_objects(role: Role) -> dict[str, Any]:
    """What must come back as the very same object: the file's own code, and global generators."""
    names = getattr(inspect.unwrap(role.function), "__globals__", {})
    own = {
        name: item
        for name, item in names.items()
        if isinstance(item, type | FunctionType)
        and "__file__" in names
        and item.__module__ == names.get("__name__")
        and item.__name__ == name
    }
    return own | streams.GLOBALS
