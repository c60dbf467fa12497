"""A supervised worker, so that a hang or a crash costs only its own run."""

import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any

from simstudy.engine.calling.noticed import Noticed
from simstudy.engine.calling.watch import STOP, Call, Fatal, Watch, timed_out
from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.process import ASKED_FOR, WorkerProcess
from simstudy.store.blocks import Reusable
from simstudy.store.pieces import Failure, Piece
from simstudy.study.definition import Definition
from simstudy.study.design import Design, Task, rectangles
from simstudy.study.errors import StartAgain


class Stopped(Exception):
    """The worker was told to stop."""


class _Died(Exception):
    """The process has ended, or is `overdue` with a call."""

    def __init__(self, overdue: Call | None = None) -> None:
        self.overdue = overdue


class Worker:
    """The supervisor's side of one worker. Its process is started, and restarted, as needed.

    approve: is shown what each new process has loaded, and raises if that is another study.
    hear: is told what the study's functions read.
    more_memory_to_come: whether a cluster will try this job again with more memory. A run that is
        killed outright, or gets a MemoryError, then fails the job and is not recorded.
    """

    def __init__(
        self,
        origin: Origin,
        approve: Callable[[Loaded], None],
        quiet: bool,
        process: WorkerProcess | None = None,
    ) -> None:
        self.origin, self.approve, self.quiet = origin, approve, quiet
        self.more_memory_to_come = False
        self.hear: Callable[[Noticed], None] = lambda _: None
        self._process, self._stopping = process, False
        self._watch: Watch | None = None
        self._loaded: Loaded | None = None
        self._design: Design | None = None
        self._unanswered = 0

    @property
    def is_stopping(self) -> bool:
        """Whether it has been told to stop, and so takes no more requests."""
        return self._stopping

    def start(self) -> None:
        """Have the study loaded, without waiting for that."""
        if self._stopping:
            raise Stopped
        if self._watch is None:
            self._process = self._process or WorkerProcess()
            self._watch = Watch.on(self._process.watch_file.fileno())
            self._send("load", self.origin, self.quiet)
            self.quiet = True  # What the study file prints is shown once.

    def has_loaded(self, wait: float) -> bool:
        """Whether a request would be answered at once, after waiting up to so many seconds."""
        self.start()
        assert self._process
        return self._loaded is not None or self._process.pipe.poll(wait)

    def loaded(self, again: bool = True) -> Loaded:
        """What the process has loaded. One that dies meanwhile is started `again`."""
        if self._loaded is None:
            self.start()
            try:
                loaded = next(self._answers(final=True))
                self.approve(loaded)
            except _Died:
                end = self._end()
                if not again:
                    raise ChildProcessError(
                        f"Loading the study ended its process ({end})."
                    ) from None
                return self.loaded(again=False)
            except StartAgain as asked:
                self.close()
                ASKED_FOR.update(asked.variables)
                return self.loaded(again)
            except BaseException:
                self.close()
                raise
            self._loaded = loaded
        return self._loaded

    def ask(self, name: str, *arguments: Any, design: Design | None = None) -> Any:
        """The answer of a method of `Host`."""
        try:
            self._ready(design)
            self._send(name, *arguments)
            return next(self._answers(final=True, patient=True))
        except _Died:
            raise self._cause_of_death() from None

    def prepare(self, *arguments: Any) -> list[str]:
        """`Host.prepare`. If trying a step hangs or crashes, another replicate is tried."""
        fatal: Fatal = {}, []
        deaths: Counter[object] = Counter()
        study = self.loaded().study
        while True:
            try:
                self._ready(None)
                self._send("prepare", *arguments, fatal)
                return next(self._answers(final=True))
            except _Died as death:
                call = death.overdue or (self._watch and self._watch.current())
                if not call or study.roles[call.role].kind == "setup":
                    raise self._cause_of_death() from None
                self._learn(study, death.overdue, deaths, *fatal)

    def tell(self, name: str, *arguments: Any) -> None:
        """Have a method of `Host` called, without waiting for it, if the study is loaded."""
        if self._loaded and not self._stopping:
            self._send(name, *arguments)
            self._unanswered += 1

    def pieces(
        self, design: Design, task: Task, reusable: Reusable | None = None, traced: bool = False
    ) -> Iterator[Piece]:
        """All the task's runs, each once. Read them all before asking for anything else."""
        fatal: Fatal = {}, []
        deaths: Counter[object] = Counter()
        reached = dict.fromkeys(task.arms or [-1], task.replicates.start)
        while left := rectangles(
            task.scenario, [(arm, range(at, task.replicates.stop)) for arm, at in reached.items()]
        ):
            part = left[0] if task.arms else left[0]._replace(arms=())
            try:
                self._ready(design)
                self._send("pieces", part, reusable or {}, traced, fatal)
                for piece in self._answers(final=False):
                    for failure in (f for own in piece.failures.values() for f in own):
                        if self.more_memory_to_come and ": MemoryError" in failure.message:
                            raise ChildProcessError(f"The {failure.culprit} ran out of memory.")
                    if piece.task.arms or not task.arms:  # Not a step's kept outputs.
                        reached |= dict.fromkeys(
                            piece.task.arms or [-1], piece.task.replicates.stop
                        )
                    yield piece
            except _Died as death:
                self._learn(design.study, death.overdue, deaths, *fatal)
            if self._stopping:
                raise Stopped

    def finish_up(self) -> None:
        """Ask for the runs that are finished, and for no more. Any thread may call this."""
        self._stopping = True
        if (watch := self._watch) and (process := self._process):
            watch.slots[STOP] = 1
            if self._loaded:
                process.process.send_signal(signal.SIGINT)

    def kill(self) -> None:
        """End the process now. Any thread may call this."""
        self._stopping = True
        if process := self._process:
            process.kill()

    def close(self) -> int:
        """End the process, and return its exit status. The next request starts another."""
        process, self._process = self._process, None
        self._watch = self._loaded = self._design = None
        self._unanswered = 0
        return process.stop() if process else 0

    def _ready(self, design: Design | None) -> None:
        if self._stopping:
            raise Stopped
        self.loaded()
        while self._unanswered:
            self._unanswered -= 1
            next(self._answers(final=True))
        if design is not None and design is not self._design:
            self._send("use", design)
            next(self._answers(final=True))
            self._design = design

    def _send(self, name: str, *arguments: Any) -> None:
        assert self._process
        with suppress(ConnectionError):  # Its death is noticed on receiving.
            self._process.pipe.send((name, arguments))

    def _answers(self, final: bool, patient: bool = False) -> Iterator[Any]:
        """The items of an answer; with `final`, its last value too."""
        while True:
            kind, value, noticed = self._receive(patient)
            if noticed:
                self.hear(noticed)
            if kind == "error":
                raise value
            if kind == "item" or final:
                yield value
            if kind == "done":
                return

    def _receive(self, patient: bool) -> tuple[str, Any, Noticed | None]:
        process, watch = self._process, self._watch
        assert process and watch
        try:
            while not process.pipe.poll(0.05):
                call = watch.current()
                if call and not patient and monotonic() > call.deadline and call == watch.current():
                    raise _Died(call)
                if process.process.poll() is not None and not process.pipe.poll():
                    raise EOFError
            return process.pipe.recv()
        except EOFError, OSError:
            raise (Stopped if self._stopping else _Died) from None

    def _cause_of_death(self) -> Exception:
        call, roles = self._watch and self._watch.current(), self.loaded().study.roles
        end = self._end()
        if call:
            return roles[call.role].mistake(f"ended its process ({end}).")
        return ChildProcessError(f"A worker ended ({end}); is memory short?")

    def _end(self) -> str:
        """Close a process that is dying, and say how it ended."""
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.process.wait(1)
        code = self.close()
        return f"signal {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"

    def _learn(
        self,
        study: Definition,
        overdue: Call | None,
        deaths: Counter[object],
        fatal: dict[tuple[int, int], Failure],
        fatal_batches: list[Call],
    ) -> None:
        """Mark the call that hung, or that killed the process twice: once may be bad luck."""
        assert self._watch and self._process
        call = overdue or self._watch.current()
        if overdue:
            self._process.kill()
        end = self._end()
        if call is None:
            deaths[None] += 1
            if deaths[None] > 3:
                raise ChildProcessError(
                    f"The worker keeps dying between runs ({end}); is memory short?"
                )
            return
        culprit, single = str(study.roles[call.role]), call.first == call.last
        deaths[suspect := (call.role, call.first if single else None)] += 1
        if not overdue and deaths[suspect] < 2:
            return
        if not overdue and self.more_memory_to_come and end.endswith(_KILLED):
            raise ChildProcessError(f"The {culprit} was killed, probably for want of memory.")
        if not single:
            fatal_batches.append(call)
        elif overdue:
            fatal[call.role, call.first] = timed_out(culprit, study.timeout)
        else:
            crash = Failure("crashed", f"{culprit} ended its process ({end})", culprit)
            fatal[call.role, call.first] = crash


_KILLED = str(signal.strsignal(signal.SIGKILL))
