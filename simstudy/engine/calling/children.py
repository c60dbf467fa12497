"""Bringing back what a forked child has read, as in a `multiprocessing.Pool` inside a method."""

import json
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from simstudy.engine.calling.noticed import Noticed


class Mailbox:
    """A nameless file to which children append a line each time, and which the worker reads."""

    def __init__(self) -> None:
        self.in_child = False
        self._file: IO[bytes] | None = None
        self._read_up_to = 0
        os.register_at_fork(before=self._open, after_in_child=self._become_child)

    def post(self, news: Noticed) -> None:
        """In a child: tell the worker."""
        if self._file and (news.read or news.written):
            self._file.write(json.dumps([news.read, list(news.written)]).encode() + b"\n")

    def collect(self) -> Iterator[Noticed]:
        """In the worker: what has been posted since the last time."""
        if self._file:
            number = self._file.fileno()
            posted = os.pread(number, os.fstat(number).st_size - self._read_up_to, self._read_up_to)
            for line in posted.split(b"\n")[:-1]:
                self._read_up_to += len(line) + 1
                read, written = json.loads(line)
                yield Noticed(read, set(written))

    def _open(self) -> None:
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def _become_child(self) -> None:
        self.in_child = True
