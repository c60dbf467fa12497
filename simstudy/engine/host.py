"""The study inside a worker process, and all that a supervisor may ask of it."""

import importlib
import io
import math
import multiprocessing
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, redirect_stdout, suppress
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from simstudy.engine import description, loading, pickling, setups, steps
from simstudy.engine.calling import copies, global_streams, nested
from simstudy.engine.calling.calls import Caller
from simstudy.engine.calling.evaluate import Evaluator
from simstudy.engine.calling.reads import Reads
from simstudy.engine.calling.watch import Fatal, Watch
from simstudy.engine.grid import Grid
from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.request import Request, Unprepared
from simstudy.keys import inputs, settings, source
from simstudy.keys.digests import digest
from simstudy.keys.inspection import Found, inspect_study
from simstudy.keys.machine import machine
from simstudy.keys.packages import platform_versions
from simstudy.store import setups as stored_setups
from simstudy.store.blocks import Reusable
from simstudy.store.pieces import Failure, Piece
from simstudy.study import streams
from simstudy.study.checks import check_study
from simstudy.study.design import Design, Task
from simstudy.study.errors import StudyError
from simstudy.study.names import STANDARD
from simstudy.study.roles import Role, whole_number


class Host:
    """Loads a study. Each public method answers one kind of request."""

    def __init__(self, origin: Origin, watch: Watch, quiet: bool = False) -> None:
        self.watch, self.home = watch, Path.cwd()
        self.reads = Reads(origin.file.parent if origin.file else self.home, watch)
        self.reads.listen()
        global_streams.follow_forks()
        if sys.platform == "linux":  # A child that is not forked could not find the study.
            multiprocessing.set_start_method("fork", force=True)
        found = Found()
        with (
            redirect_stdout(io.StringIO() if quiet else sys.stderr)
            if origin.file
            else nullcontext()
        ):
            if origin.pickled:
                sys.path[:] = origin.path
                self.study, self.codes = pickling.from_pickle(origin.pickled), origin.codes
                found = inspect_study(self.study, {})[1]
            else:
                assert origin.file
                sys.path += [entry for entry in origin.path if entry not in sys.path]
                with self.reads.by(""):
                    self.study, names = loading.from_file(origin.file, origin.texts)
                self.codes, found = inspect_study(self.study, names)
        check_study(self.study)
        for function in found.caches:  # What one has read is in no key, unless it reads again.
            function.cache_clear()
        copies.share(found.streams)
        self._imports = {name for code in self.codes.values() for name in code.imports}
        self.reads.codes = self.codes
        self.reads.declared = {str(role): role.options.files for role in self.study.roles}
        self.callers = {str(r): self._caller(place, r) for place, r in enumerate(self.study.roles)}
        self._read_while_loading = self.reads.news().of([""])
        self.reads.forget_writes()
        self._texts = source.snapshot()
        self._design: Design
        self._evaluator: Evaluator | None = None

    def loaded(self) -> Loaded:
        """What this process has loaded."""
        return Loaded(self.study.outline(), self.codes, self._texts, machine())

    def design(self, request: Request) -> Design | Unprepared:
        """The design, if the setups' outputs and the steps' names are stored."""
        try:
            return self._build(request, may_compute=False)[0]
        except Unprepared as missing:
            return missing

    def prepare(self, request: Request, check: bool, force: bool, fatal: Fatal) -> list[str]:
        """Run the setups and try the steps. Returns what the check of stored setups found.

        A setup may leave anything behind, so this process must compute no run afterwards.
        """
        self._require_files()
        nested.send_whole(self._imports, sys.modules.get(loading.MODULE))
        self.watch.fatal, self.watch.fatal_batches = fatal
        notices = []
        _, found = self._build(request, may_compute=True)
        stored = [call for call in found.calls.values() if call not in found.fresh]
        stale = [(call, "") for call in stored if force] or [*found.differences(stored * check)]
        for call, output in stale:
            notices += [f"{call.role} now gives another {output!r}; it runs again."] * (not force)
            for other in (other for other in stored if other.role is call.role):
                shutil.rmtree(other.folder, ignore_errors=True)
        fresh = found.fresh
        if stale:
            setups.forget()
            found = self._build(request, may_compute=True)[1]
            fresh = [*fresh, *found.fresh]
        for call, output in found.differences(fresh[::-1]):
            for other in (other for other in fresh if other.role is call.role):
                shutil.rmtree(other.folder, ignore_errors=True)
            raise call.role.unrepeatable(output)
        if any(call.record["left"] for call in found.calls.values()):
            self._build(request, may_compute=True)  # A repeat may have changed another's input.
        self.reads.news()  # To the runs, a file that a setup wrote is an input like any other.
        return notices

    def forget(self) -> None:
        """Drop the setup outputs that are held, since another process has replaced some."""
        setups.forget()

    def use(self, design: Design) -> None:
        """Take the design to which later requests refer."""
        self._design, self._evaluator = design, None

    def pieces(self, task: Task, reusable: Reusable, traced: bool, fatal: Fatal) -> Iterator[Piece]:
        """Compute a task. `fatal` are the calls in it that earlier workers did not survive."""
        self.watch.fatal, self.watch.fatal_batches = fatal
        return self.evaluator().pieces(task, reusable, traced)

    def data(self, scenario: int, replicate: int) -> bytes:
        """One data set, pickled."""
        made = self.evaluator().data(scenario, replicate)
        if isinstance(made, Failure):
            raise StudyError(f"The generator failed for this replicate.\n{made.traceback}")
        return stored_setups.dumps(made, streams.GLOBALS)

    def call(self, function: str, *arguments: Any) -> Any:
        """Call a function of ours, named as "module:name", on the study and the arguments."""
        module, _, name = function.partition(":")
        called = getattr(importlib.import_module(module), name)
        self.reads.ignored += tuple(f"{path}/" for path in arguments if isinstance(path, Path))
        with ExitStack() as stack:
            for role in self.study.all("measure", "exclusion", "figure"):
                stack.enter_context(self.reads.by(str(role)))
            stack.enter_context(self.reads.by(""))  # The stack tells which of them reads.
            return called(self.study, *arguments)

    def evaluator(self) -> Evaluator:
        """The evaluator of the design in use."""
        if self._evaluator is None:
            self._require_files()
            if self.study.timeout:  # An import inside a function must not count as its time.
                for name in sorted(self._imports):
                    with suppress(Exception):
                        importlib.import_module(name)
            nested.keep_here(self._imports)
            self._evaluator = self._evaluator_for(self._design)
        return self._evaluator

    def _evaluator_for(self, design: Design) -> Evaluator:
        @cache
        def values(scenario: int) -> dict[str, Any]:
            values.cache_clear()
            return setups.load(self.study, design.setups[scenario])

        return Evaluator(design, self.callers, values, self.watch, machine())

    def _caller(self, place: int, role: Role) -> Caller:
        wanted = None
        if role.kind == "method":
            taken = (name for metric in self.study.all("metric") for name in metric.parameters)
            wanted = {*taken, *role.options.keep, *STANDARD, "prediction"}
        timeout = self.study.timeout if role.kind != "setup" else None
        return Caller(role, place, self.watch, self.reads, timeout or math.inf, wanted)

    def _require_files(self) -> None:
        folder = self.study.folder
        for role in self.study.roles:
            for name in role.options.files:
                if not inputs.files_of(f"file:{name}", folder):
                    raise role.mistake(f"needs the file {name!r}, which is not in {folder}.")

    def _build(self, request: Request, may_compute: bool) -> tuple[Design, setups.Setups]:
        study, codes, extended = self.study, self.codes, copy(self.study)
        extended.roles = [role.extended(request.added) for role in study.roles]
        outline = extended.outline()
        seed = whole_number("seed", study.seed if request.seed is None else request.seed, least=0)
        count = study.replicates if request.replicates is None else request.replicates
        keys = {str(r): settings.function_key(r, codes[str(r)], request.token) for r in study.roles}
        identities = {name: settings.identity(key) for name, key in keys.items()}
        grid = Grid(extended, outline, codes, identities, seed)
        grid.check_size(count := whole_number("replicates", count, least=1), {})
        results = self.home / request.out / "results" / study.name
        self.reads.ignored += (f"{results}/", f"{self.home / request.out / 'figures'}/")
        found = setups.Setups(study, seed, results, identities, self.callers, may_compute)
        listed = [(role, place, found.of(given)) for role, place, given in grid.scenario_levels()]
        packages = dict(platform_versions())
        for code in codes.values():
            packages |= code.packages
        read = [self._read_while_loading, *(call.record["read"] for call in found.calls.values())]
        read += [{f"file:{n}": s for n, s in code.scripts.items()} for code in codes.values()]
        design = Design(
            study=outline,
            out=self.home / request.out,
            seed=seed,
            replicates=count,
            scenarios=[grid.scenario(*each) for each in listed],
            arms=[],
            grid=[],
            setups=[outputs for *_, outputs in listed],
            keys=keys,
            packages=dict(sorted(packages.items())),
            description={"read": {name: state for own in read for name, state in own.items()}},
            machine=machine(),
            added=request.added,
        )
        trying: Callable[[Design], Evaluator] | None = self._evaluator_for if may_compute else None
        grid.check_size(count, makers := steps.makers_of(design, grid, trying))
        design.arms, design.step_outputs = grid.arms(makers), frozenset(makers)
        design.grid, design.out = grid.cells(design.scenarios, design.arms), request.out
        design.description |= description.wording(outline, codes)
        design.description["written"] = description.written_key(outline, codes)
        design.description["text"] = digest(sorted(self._texts.values()) or request.token)
        return design, found
