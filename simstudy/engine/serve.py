"""The life of a worker process: `python -m simstudy.engine.serve SOCKET WATCH`."""

import gc
import io
import pickle
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from simstudy.engine.calling.watch import Halt, Watch
from simstudy.engine.host import Host


class _Pickler(pickle.Pickler):
    """Sends text, such as a member of the user's StrEnum, without its class."""

    def reducer_override(self, value: Any) -> Any:
        return (str, (str.__str__(value),)) if isinstance(value, str) else NotImplemented


def serve(pipe: Connection, watch: Watch) -> None:
    """Answer requests. Each answer is some "item" messages, and then "done" or an "error"."""
    host = None
    answer: Any

    def send(kind: str, value: Any) -> None:
        message = io.BytesIO()
        _Pickler(message).dump((kind, value, host.reads.news() if host else None))
        pipe.send_bytes(message.getbuffer())

    while True:
        name, arguments = pipe.recv()
        try:
            if host is None:
                origin, quiet = arguments
                host = Host(origin, watch, quiet)
                answer = host.loaded()
                gc.freeze()  # What has been imported need not be searched for garbage.
                gc.set_threshold(10_000)
            else:
                answer = getattr(host, name)(*arguments)
            if isinstance(answer, Iterator):
                for item in answer:
                    send("item", item)
                answer = None
            kind = "done"
        except (ValueError, OSError) as error:
            kind, answer = "error", error
        except MemoryError:
            kind, answer = "error", ChildProcessError("A worker ran out of memory between runs.")
        except Exception:
            kind, answer = "error", RuntimeError(f"A fault in a worker:\n{traceback.format_exc()}")
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        send(kind, answer)


if __name__ == "__main__":
    gc.set_threshold(50_000)
    sockets, sys.argv[1:] = list(map(int, sys.argv[1:])), []
    watch = Watch.on(sockets[1])
    signal.signal(signal.SIGINT, watch.halt)
    with suppress(EOFError, ConnectionError, Halt):
        serve(Connection(sockets[0]), watch)
