"""Running local jobs in Snakemake's own process, on workers that have the study loaded already.

A job in a process of its own would spend a second on imports, which is more than most steps take.
So a local job only passes its arguments to this service, and waits for its exit status.
"""

import atexit
import os
import shutil
import signal
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

from simstudy.engine.pool import Pool
from simstudy.process import collect_garbage_rarely
from simstudy.workflow import SERVICE, jobs
from simstudy.workflow.ticket import work_folder


class Service:
    """Takes the steps of the studies that it is given, no more at once than there are cores."""

    def __init__(self, cores: int) -> None:
        self._cores = self._free = cores
        self._change = threading.Condition()
        self._pools: dict[Path, Pool] = {}
        self._at_work: set[Pool] = set()
        folder = tempfile.mkdtemp(prefix="simstudy-")  # Only its owner can enter it.
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        collect_garbage_rarely()
        os.environ[SERVICE] = f"{folder}/socket"
        listener = Listener(os.environ[SERVICE], backlog=128)
        atexit.register(listener.close)  # It removes its socket, so this must precede the folder.
        _in_background(self._accept, listener)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, self._interrupt)

    def add(self, work: Path, pool: Pool) -> None:
        """Take over the pool of the study whose tickets are in the folder `work`."""
        self._pools[work.resolve()] = pool
        _in_background(import_module, "simstudy.analysis.summary")

    def _interrupt(self, *_: object) -> None:
        """Stop the jobs. Snakemake waits for them, and they store what they have finished."""
        for pool in list(self._at_work):
            _in_background(pool.stop)
        raise KeyboardInterrupt

    def _accept(self, listener: Listener) -> None:
        while True:
            _in_background(self._serve, listener.accept())

    def _serve(self, job: Connection) -> None:
        """Answer with an exit status; or with None, if the job is to take its step itself."""
        with suppress(EOFError, OSError):
            args, folder, workers = job.recv()
            shared = self._pools.get(Path(folder, work_folder(args.out, args.study)).resolve())
            try:
                status = (
                    jobs.take(args, lambda _: self._lent(shared, workers, job)) if shared else None
                )
            except Exception:
                traceback.print_exc()
                status = 1
            job.send(status)

    @contextmanager
    def _lent(self, shared: Pool, workers: int, job: Connection) -> Iterator[Pool]:
        """Some of a study's workers, which are stopped if the job says so or ends."""
        workers, over = min(max(1, workers), self._cores), threading.Event()

        def stop_with_the_job() -> None:
            with suppress(EOFError, OSError):
                job.recv()
            if not over.is_set():
                pool.stop()

        with self._change:
            self._change.wait_for(lambda: self._free >= workers)
            self._free -= workers
        try:
            with shared.lend(workers) as pool:
                self._at_work.add(pool)
                _in_background(stop_with_the_job)
                try:
                    yield pool
                finally:
                    over.set()
                    self._at_work.discard(pool)
        finally:
            with self._change:
                self._free += workers
                self._change.notify_all()


@cache
def service(cores: int) -> Service:
    """The one service of this process."""
    return Service(cores)


def _in_background(function: Any, *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
