"""A supervised process that computes tasks, so that a hang or a crash costs only its own run."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from time import monotonic, time_ns
from typing import Any, Self

from threadpoolctl import threadpool_limits

from simstudy.study.code.reads import Opened, files_opened
from simstudy.study.code.source import is_local
from simstudy.study.design import Design, Task, rectangles
from simstudy.study.errors import StudyError
from simstudy.study.names import ONE_THREAD
from simstudy.study.running.evaluate import Evaluator, Piece
from simstudy.study.running.watch import DEADLINE, Call, Failure, Watch, timed_out

CLOCK_TICK = 4_000_000  # Nanoseconds by which the time on a file may lag.
_FORK = multiprocessing.get_context("fork")  # A notebook's functions exist only in its memory.


class Worker:
    """Use as a context manager.

    If `may_grow`, the job has another attempt with more memory to come. A run that is killed
    outright, as for want of memory, then fails the job and is not recorded as crashed.
    """

    def __init__(self, design: Design, may_grow: bool = False) -> None:
        self.design, self.may_grow = design, may_grow
        self.watch = Watch()
        self._process: Any = None
        self._opened, self._began = Opened(), time_ns() - CLOCK_TICK

    def __enter__(self) -> Self:
        self.design.grid  # noqa: B018  Worked out once, for every process to inherit.
        if self.design.study.timeout:  # An import inside a function must not count as its time.
            for name in sorted(
                {name for code in self.design.code.values() for name in code.imports}
            ):
                with suppress(Exception):
                    importlib.import_module(name)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def files_read(self) -> dict[str, str | None]:
        """Checksums of the files that the runs so far have read. Newer ones are their own work."""
        return self._opened.checksums(self.design.study.folder, before=self._began)

    def pieces(self, task: Task) -> Iterator[Piece]:
        """All the task's runs, each once. Read them all before asking for the next task."""
        self.watch.fatal, self.watch.fatal_batches = {}, []
        deaths: Counter[object] = Counter()
        reached = dict.fromkeys(task.arms or [-1], task.replicates.start)
        while left := rectangles(
            task.scenario, [(arm, range(at, task.replicates.stop)) for arm, at in reached.items()]
        ):
            self._send(left[0] if task.arms else left[0]._replace(arms=()))
            while isinstance(message := self._receive(), Piece):
                reached |= dict.fromkeys(message.task.arms or [-1], message.task.replicates.stop)
                yield message
            if isinstance(message, Exception):
                raise message
            if message != "done":
                self._learn(message, deaths)

    def _send(self, task: Task) -> None:
        if self._process is None:
            self.watch.slots[DEADLINE] = 0
            self._pipe, theirs = _FORK.Pipe()
            self._process = _FORK.Process(target=self._serve, args=(theirs,))
            self._process.start()
            theirs.close()
        with suppress(ConnectionError):  # Its death is noticed on receiving.
            self._pipe.send((task, self.watch.fatal, self.watch.fatal_batches))

    def _receive(self) -> Any:
        """The next piece; "done"; None if the process has died; or the call that is overdue."""
        while not self._pipe.poll(0.05):
            call = self.watch.current()
            if call and monotonic() > call.deadline and call == self.watch.current():
                return call
            if not self._process.is_alive() and not self._pipe.poll():
                return None
        try:
            message, opened = self._pipe.recv()
        except (EOFError, OSError):
            return None
        for path, changed in opened.items():
            self._opened.note(path, changed)
        return message

    def _learn(self, overdue: Call | None, deaths: Counter[object]) -> None:
        """Mark the call that hung, or that killed the process twice: once may be bad luck."""
        if not overdue:
            self._process.join(1)
        code, call = self._stop(), overdue or self.watch.current()
        end = f"signal {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
        if call is None:
            deaths[None] += 1
            if deaths[None] > 3:
                raise ChildProcessError(
                    f"The worker keeps dying between runs ({end}); is memory short?"
                )
            return
        culprit, single = str(self.design.study.roles[call.role]), call.first == call.last
        deaths[suspect := (call.role, call.first if single else None)] += 1
        if not overdue and deaths[suspect] < 2:
            return
        if not overdue and code == -signal.SIGKILL and self.may_grow:
            raise ChildProcessError(f"The {culprit} was killed, probably for want of memory.")
        if not single:
            self.watch.fatal_batches.append(call)
        elif overdue:
            self.watch.fatal[call.role, call.first] = timed_out(culprit, self.design.study.timeout)
        else:
            crash = Failure("crashed", f"{culprit} ended its process ({end})", culprit)
            self.watch.fatal[call.role, call.first] = crash

    def _stop(self) -> int:
        if self._process is None or self._process.pid is None:
            return 0
        process, self._process = self._process, None
        _kill_with_descendants(process)
        process.join()
        self._pipe.close()
        return int(process.exitcode)

    def _serve(self, pipe: Connection) -> None:
        """The life of the child."""
        self._pipe.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_follow_parent, daemon=True).start()
        os.environ.update(ONE_THREAD)
        threadpool_limits(1)
        evaluator = Evaluator(self.design, self.watch)
        gc.freeze()  # What is inherited need not be searched for garbage.
        gc.set_threshold(10_000)
        with suppress(EOFError, ConnectionError), files_opened(is_local) as opened:

            def send(message: object) -> None:
                pipe.send((message, opened))
                opened.clear()

            while True:
                task, self.watch.fatal, self.watch.fatal_batches = pipe.recv()
                try:
                    for piece in evaluator.pieces(task):
                        send(piece)
                except (OSError, StudyError) as error:
                    send(error)
                for stream in (sys.stdout, sys.stderr):
                    stream.flush()
                send("done")


def _kill_with_descendants(process: Any) -> None:
    """A method may be waiting for another program, or have left a pool of processes.

    The process is not suspended meanwhile: were we to die then, it could not follow.
    """
    descendants = []
    try:
        import psutil

        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()


def _follow_parent() -> None:
    """Never outlive the supervisor, even in the middle of an endless run."""
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel])
    os._exit(1)
