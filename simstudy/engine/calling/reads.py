"""Noticing the files, programs and environment variables that the user's functions read."""

import inspect
import os
import shlex
import shutil
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from types import FrameType
from typing import Any

from simstudy.keys import inputs
from simstudy.keys.code import Code
from simstudy.keys.inputs import CHANGED, States
from simstudy.keys.packages import is_local
from simstudy.study.names import ONE_THREAD

CLOCK_TICK = 4_000_000  # Nanoseconds by which the time on a file may lag.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/share/", "/usr/lib/")
_PROGRAMS = ("/bin/", "/sbin/", "/usr/", f"{sys.prefix}/")
# These tell one job or login from another. They are no settings of a study.
_OF_THE_JOB = (
    "SLURM_",
    "PBS_",
    "LSB_",
    "SGE_",
    "JOB_",
    "SSH_",
    "PYTEST_CURRENT",
    "TMP",
    "HOSTNAME",
    "PYTHONPATH",
    "PYTHONHASHSEED",
)
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_PATH = (str, bytes, os.PathLike)


@dataclass
class Noticed:
    """The inputs of each function, in the states in which it read them; and what was written."""

    read: dict[str, States] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)

    def add(self, other: "Noticed") -> None:
        """Take in more. An input that was read in two states has changed while in use."""
        self.written |= other.written
        for function, states in other.read.items():
            ours = self.read.setdefault(function, {})
            for name, state in states.items():
                ours[name] = state if ours.get(name, state) == state else CHANGED

    def of(self, functions: Iterable[str]) -> States:
        """The inputs of these functions, less the files that the study writes itself."""
        merged = Noticed()
        for function in functions:
            merged.add(Noticed({"": self.read.get(function, {})}))
        states = merged.read.get("", {})
        return {n: s for n, s in states.items() if n.partition(":")[2] not in self.written}


class _Environment(type(os.environ)):  # type: ignore[misc]
    """Announces each variable that is asked for by name, but not those of a whole copy."""

    listed: frozenset[str] | set[str] = frozenset()

    def __iter__(self) -> Iterator[str]:
        self.listed = set(super().__iter__())
        return super().__iter__()

    def __getitem__(self, name: str) -> str:
        if isinstance(self.listed, set) and name in self.listed:
            self.listed.discard(name)
        else:
            sys.audit("simstudy.getenv", name)
        return super().__getitem__(name)


class Reads:
    """Listens to Python's audit events while a function runs, in any thread.

    What native code opens is not heard. It counts if its name occurs in the function's reach.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.codes: Mapping[str, Code] = {}
        self.declared: Mapping[str, Collection[str]] = {}
        self.ignored: tuple[str, ...] = (*_SYSTEM, f"{Path.home()}/.cache/")
        self._function: str | None = None
        self._began = 0
        self._begun: set[str] = set()
        self._known: dict[str, States] = {}
        self._news = Noticed()
        self._written: set[Path] = set()
        self._listings: set[str] = set()
        self._open: dict[tuple[str, str], tuple[Path, Any]] = {}
        self._named: dict[str, list[tuple[str, Path]]] = {}
        self._busy = threading.local()
        self._inherited = dict(os.environ)  # What the study itself sets is part of its code.

    def listen(self) -> None:
        """Start. An audit hook cannot be removed, so only a worker does this."""
        handlers = {
            "open": self._opened,
            "sqlite3.connect": lambda name, *_: self._file("named", name),
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "glob.glob/2": lambda name, _, root, *__: self._pattern(os.path.join(root or "", name)),  # noqa: PTH118
            "pathlib.Path.glob": lambda path, pattern: self._pattern(path / pattern),
            "pathlib.Path.rglob": lambda path, pattern: self._pattern(path / "**" / pattern),
            "os.mkdir": lambda name, *_: self._wrote(name, unless_there=True),
            "os.remove": lambda name, within: self._wrote(name if within == -1 else None),
            "os.rename": lambda _, name, *__: self._wrote(name),
            "subprocess.Popen": lambda program, words, cwd, _: self._ran([program, *words], cwd),
            "os.posix_spawn": lambda program, words, _: self._ran([program, *words], None),
            "os.system": lambda command: self._ran(["sh", command], None),
            "simstudy.getenv": self._asked,
        }

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if (
                self._function is not None
                and event in handlers
                and not getattr(self._busy, "now", False)
            ):
                self._busy.now = True
                try:
                    with suppress(OSError, ValueError, TypeError):
                        handlers[event](*arguments)  # type: ignore[operator]
                finally:
                    self._busy.now = False

        sys.addaudithook(hook)
        os.environ.__class__ = _Environment

    @contextmanager
    def by(self, function: str) -> Iterator[None]:
        """Put down what is read meanwhile to this function."""
        if function not in self._begun:
            self._begun.add(function)
            self._begin(function)
        for name, path in self._named.get(function, ()):
            self._open[function, name] = path, _signature(path)
        self._function, self._began = function, time.time_ns() - CLOCK_TICK
        try:
            yield
        finally:
            self._function = None
            self._settle()

    def news(self) -> Noticed:
        """All that has been noticed since the last time."""
        news, self._news = self._news, Noticed()
        return news

    def forget_writes(self) -> None:
        """From now on, take the files that were written so far for inputs like any other."""
        self._written.clear()

    def _begin(self, function: str) -> None:
        """Record the files that the function declares, and those that its strings name."""
        for name in self.declared.get(function, ()):
            self._record(function, inputs.name_of("file", self.folder / name, self.folder))
        texts = self.codes[function].files if function in self.codes else ()
        folders = [Path(t) for t in texts if os.path.isabs(t) and os.path.isdir(t)]  # noqa: PTH112, PTH117
        for path in {base / t for t in texts for base in (self.folder, Path.cwd(), *folders[:5])}:
            with suppress(OSError, ValueError):
                # A folder counts only if it is a data set, since other files may come and go.
                counts = path.suffix == ".parquet" or (path.suffix and not path.is_dir())
                if (counts or path.is_file()) and self._matters(path):
                    self._record(function, name := inputs.name_of("named", path, self.folder))
                    self._named.setdefault(function, []).append((name, path))

    def _record(self, function: str, name: str) -> None:
        known = self._known.setdefault(function, {})
        if known.get(name) != CHANGED:
            now = inputs.state(name, self.folder, self._inherited)
            state = now if known.get(name, now) == now else CHANGED
            if name not in known or state == CHANGED:
                known[name] = self._news.read.setdefault(function, {})[name] = state

    def _settle(self) -> None:
        """Look at what was opened. A file that has changed unread is the function's own work."""
        for (function, name), (path, before) in self._open.items():
            if _signature(path) != before and path not in self._written:
                as_read = name.replace("named:", "file:", 1)
                if name.startswith("list:") or not any(
                    known.get(as_read) for known in self._known.values()
                ):
                    self._wrote(path)
                else:
                    self._record(function, name)
        self._open.clear()

    def _opened(self, name: Any, _: Any, flags: int) -> None:
        if flags & _WRITES:  # `tempfile` announces the folder in which it makes a file.
            self._wrote(name, unless_there=isinstance(name, _PATH) and _absolute(name).is_dir())
        else:
            self._file("named" if flags & os.O_RDWR else "file", name)

    def _wrote(self, name: Any, unless_there: bool = False) -> None:
        if isinstance(name, _PATH) and not (unless_there and os.path.exists(name)):  # noqa: PTH110
            self._written.add(path := _absolute(name))
            relative = os.path.relpath(path, self.folder)
            spellings = [f"{kind}:{relative}" for kind in ("file", "named", "list")]
            self._news.written.update(p for p in self._listings if _fits(relative, p))
            if any(each in known for known in self._known.values() for each in spellings):
                self._news.written.add(relative)

    def _file(self, kind: str, name: Any) -> None:
        if not isinstance(name, _PATH) or not self._matters(path := _absolute(name)):
            return
        signed, name = inputs.signature(path), inputs.name_of(kind, path, self.folder)
        if (self._function, name) in self._open or path.is_dir() or (signed and not path.is_file()):
            return
        known = name in self._known.get(self._function or "", {})
        if signed and signed[0] >= self._began and not known:
            return  # Another program has just written it for this very run.
        for function in self._readers():
            self._record(function, name)
            self._open[function, name] = path, signed

    def _matters(self, path: Path) -> bool:
        text = str(path)
        if text.startswith(self.ignored) or "__pycache__" in text or not is_local(text):
            return False
        return self._written.isdisjoint([path, *path.parents]) if self._written else True

    def _listed(self, name: Any) -> None:
        codes = (frame.f_code for frame in _stack())
        # A pattern is recorded as such, and not as the listings that it is matched against.
        in_glob = any(
            "glob" in c.co_filename[-7:] + c.co_name and not is_local(c.co_filename) for c in codes
        )
        if isinstance(name or ".", _PATH) and not in_glob:
            self._pattern(_absolute(name or ".") / "*")

    def _pattern(self, pattern: Any) -> None:
        if self._matters(path := _absolute(pattern)):
            name = inputs.name_of("list", path, self.folder)
            own = (_fits(str(written), str(path)) for written in self._written)
            if any(own):
                return  # It lists the study's own work.
            for function in self._readers():
                self._listings.add(name.partition(":")[2])
                self._record(function, name)
                self._open.setdefault((function, name), (path, _signature(path)))

    def _ran(self, words: list[Any], cwd: Any) -> None:
        """Any word of a command may name a program or a file."""
        texts = [os.fsdecode(word) for word in words if isinstance(word, _PATH)]
        for text in list(texts):
            with suppress(ValueError):
                texts += shlex.split(text.replace(";", " ").replace("=", " "))
        for text in dict.fromkeys(texts):
            if (path := _absolute(Path(cwd or ".", text))) and os.path.isfile(path):  # noqa: PTH113
                self._program_or_file(path)
            elif program := shutil.which(text):
                self._program_or_file(_absolute(program))

    def _program_or_file(self, path: Path) -> None:
        if not str(path).startswith(_PROGRAMS):
            self._file("named", path)
        elif self._function is not None:
            name = inputs.name_of("program", path, self.folder)
            if name not in self._known.get(self._function, {}):
                self._record(self._function, name)

    def _asked(self, name: str) -> None:
        """Only what the user's own code asks for counts. Libraries ask for all sorts of things."""
        files = (frame.f_code.co_filename for frame in _stack())
        asker = next((f for f in files if not f.startswith(("<frozen", __file__))), "<frozen")
        if is_local(asker) and not name.startswith(_OF_THE_JOB) and name not in ONE_THREAD:
            for function in self._readers():
                self._record(function, f"env:{name}")

    def _readers(self) -> set[str]:
        """The function at work, and all that share the helper which reads: it may cache."""
        helpers, importing = set(), False
        for frame in _stack():
            file = frame.f_code.co_filename
            if is_local(file) and not file.startswith("<"):
                helpers.add(frame.f_code.co_qualname)
            elif not helpers and (file.startswith("<frozen importlib") or "linecache" in file):
                importing = True
                break
        if (
            importing or self._function is None
        ):  # What a library reads as it loads is its own affair.
            return set()
        return {self._function, *(f for f, code in self.codes.items() if helpers & code.functions)}


def _fits(name: str, pattern: str) -> bool:
    return fnmatch(name, pattern) and ("**" in pattern or name.count("/") == pattern.count("/"))


def _signature(path: Path) -> object:
    """What changes when a file does, or any of the files that fit a pattern."""
    if "*" not in str(path):
        return inputs.signature(path)
    return {file: inputs.signature(file) for file in inputs.files_of(f"named:{path}", Path("/"))}


def _stack() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    frame = frame and frame.f_back
    while frame:
        yield frame
        frame = frame.f_back


def _absolute(name: Any) -> Path:
    return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100  It also resolves "..".
