"""A worker's process, which never outlives its supervisor, and nor does anything that it starts."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from simstudy.study.names import ONE_THREAD
from simstudy.study.places import python_path

WATCH_BYTES = 64
ASKED_FOR: dict[str, str] = {}  # Variables that a worker has needed, for all later ones.
# It leads the worker's process group. Its input ends when the supervisor does, even by kill -9.
_GUARD = ["sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]


class WorkerProcess:
    """A fresh Python, in a process group of its own, so that Ctrl-C reaches only the supervisor.

    This module imports nothing heavy: workers can start while the supervisor is still importing.
    """

    def __init__(self) -> None:
        self.watch_file = tempfile.TemporaryFile()  # noqa: SIM115  `stop` closes it.
        self.watch_file.truncate(WATCH_BYTES)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0, **quiet)  # type: ignore[call-overload]
        ours, theirs = socket.socketpair()
        shared = [theirs.fileno(), self.watch_file.fileno()]
        # The order of a set of strings must be the same in every process.
        settings = ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONPATH": python_path()}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "simstudy.engine.serve", *map(str, shared)],
                stdin=subprocess.DEVNULL,
                pass_fds=shared,
                env=os.environ | settings | ASKED_FOR,
                process_group=self._guard.pid,
            )
        self.pipe = Connection(ours.detach())

    def kill(self) -> None:
        """End the worker and all that it has started. Any thread may call this."""
        if self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def stop(self) -> int:
        """Kill it, release its resources, and return its exit status."""
        self.kill()
        self._guard.communicate()
        self.pipe.close()
        self.watch_file.close()
        return self.process.wait()


def usable_cores() -> int:
    """How many processes can really compute at once here."""
    return os.process_cpu_count() or 1


def follow(parent: int, number: signal.Signals) -> None:
    """Have this process get a signal as soon as another has ended, however that comes about."""
    import psutil

    def wait() -> None:
        with suppress(psutil.Error):
            other = psutil.Process(parent)
            while other.is_running() and other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os.kill(os.getpid(), number)

    threading.Thread(target=wait, daemon=True).start()
