"""The files that a worker has written, and whether each is scratch or a cache."""

from pathlib import Path

from simstudy.engine.calling.watch import Watch


class OwnFiles:
    """A file is scratch to the replicate or the setup that wrote it, and a cache to all others.

    writers: who wrote each path; None if any run may write it again unheard, or add to it.
    logs: the files that were opened for appending.
    temporary: the files and folders that `tempfile` made.
    setup_calls: how many calls of setups have begun.
    """

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.writers: dict[Path, tuple[int, int] | None] = {}
        self.logs: set[Path] = set()
        self.temporary: set[Path] = set()
        self.setup_calls = 0

    def add(self, path: Path, may_be_cache: bool) -> None:
        """Note that the call in progress has written to a path."""
        self.writers[path] = self._caller() if may_be_cache else None

    def include(self, path: Path) -> bool:
        """Whether a file was written here, or lies in a folder that was made here."""
        return bool(self.writers) and not self.writers.keys().isdisjoint([path, *path.parents])

    def is_temporary(self, path: Path) -> bool:
        """Whether `tempfile` made a file, or the folder that it lies in."""
        return bool(self.temporary) and not self.temporary.isdisjoint([path, *path.parents])

    def is_cache(self, path: Path) -> bool:
        """Whether a file was written for another replicate or setup than the one in progress."""
        writer = self.writers.get(path)
        return writer is not None and self._caller() not in (None, writer)

    def _caller(self) -> tuple[int, int] | None:
        """None in a batch, which has many replicates."""
        replicate = self.watch.replicate()
        return None if replicate is None else (self.setup_calls, replicate)
