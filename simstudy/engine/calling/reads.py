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
from fnmatch import fnmatch
from pathlib import Path
from types import FrameType
from typing import Any

from simstudy.engine.calling import variables
from simstudy.engine.calling.children import Mailbox
from simstudy.engine.calling.noticed import Noticed
from simstudy.engine.calling.own_files import OwnFiles
from simstudy.engine.calling.watch import Watch
from simstudy.keys import inputs, packages
from simstudy.keys.code import Code
from simstudy.keys.inputs import CHANGED, States
from simstudy.keys.packages import is_local

CLOCK_TICK = 4_000_000  # Nanoseconds by which the time on a file may lag.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/share/", "/usr/lib/")
_PROGRAMS = ("/bin/", "/sbin/", "/usr/", f"{sys.prefix}/")
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Code that reads for its own ends: to load a library, to show source, or to tell what is installed.
_NOT_FOR_THE_STUDY = ("<frozen importlib", "<frozen linecache", packages.__file__)
_PATH = (str, bytes, os.PathLike)


class Reads:
    """Listens to Python's audit events while a function runs, in any thread or forked child.

    What native code opens is not heard. It counts if its name occurs in the function's reach.
    """

    def __init__(self, folder: Path, watch: Watch) -> None:
        self.folder = folder
        self.codes: Mapping[str, Code] = {}
        self.declared: Mapping[str, Collection[str]] = {}
        self.ignored: tuple[str, ...] = (*_SYSTEM, f"{Path.home()}/.cache/")
        self._function: str | None = None
        self._began = 0
        self._begun: set[str] = set()
        self._known, self._news = Noticed(), Noticed()
        self._own = OwnFiles(watch)
        self._scripts: set[tuple[str | None, Path]] = set()
        self._mailbox = Mailbox()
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
            "tempfile.mkstemp": lambda name: self._own.temporary.add(_absolute(name)),
            "tempfile.mkdtemp": lambda name: self._own.temporary.add(_absolute(name)),
            "subprocess.Popen": lambda program, words, cwd, _: self._ran([program, *words], cwd),
            "os.posix_spawn": lambda program, words, _: self._ran([program, *words], None),
            "os.system": lambda command: self._ran(["sh", command], None),
            variables.EVENT: self._asked,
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
                        if self._mailbox.in_child:
                            self._mailbox.post(self.news())
                finally:
                    self._busy.now = False

        sys.addaudithook(hook)
        variables.announce()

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
            self._hear_children()
            self._settle()

    def news(self) -> Noticed:
        """All that has been noticed since the last time."""
        news, self._news = self._news, Noticed()
        return news

    @contextmanager
    def files_left(self) -> Iterator[States]:
        """Around a setup's call. Gives a dict, and then fills it with the files that it made."""
        earlier, left = len(self._own.writers), States()
        self._own.setup_calls += 1
        yield left
        for path in list(self._own.writers)[earlier:]:
            if self._matters(path) and path not in self._own.logs and os.path.isfile(path):  # noqa: PTH113
                name = inputs.name_of("file", path, self.folder)
                left[name] = inputs.state(name, self.folder)

    def forget_writes(self) -> None:
        """From now on, take the files that were written so far for inputs like any other."""
        self._own.writers.clear()
        self._known.written.clear()

    def _hear_children(self) -> None:
        for news in self._mailbox.collect():
            self._note_written(news.written)
            for function, states in news.read.items():
                for name, state in states.items():
                    self._note(function, name, state)

    def _begin(self, function: str) -> None:
        """Record the files that the function declares, and what its strings name."""
        if function in self.codes:
            self._variables([function], self.codes[function].variables - variables.OF_THE_SHELL)
        for name in self.declared.get(function, ()):
            self._record(function, inputs.name_of("file", self.folder / name, self.folder))
        texts = self.codes[function].files if function in self.codes else ()
        folders = [Path(t) for t in texts if os.path.isabs(t) and os.path.isdir(t)]  # noqa: PTH112, PTH117
        for path in {base / t for t in texts for base in (self.folder, Path.cwd(), *folders[:5])}:
            with suppress(OSError, ValueError):
                # A folder counts only if it is a data set, since other files may come and go.
                counts = path.suffix == ".parquet" or (path.suffix and not path.is_dir())
                if (
                    (counts or path.is_file())
                    and self._matters(path)
                    and not self._own.include(path)
                ):
                    self._record(function, name := inputs.name_of("named", path, self.folder))
                    self._named.setdefault(function, []).append((name, path))

    def _record(self, function: str, name: str) -> None:
        if self._known.read.get(function, {}).get(name) != CHANGED:
            self._note(function, name, inputs.state(name, self.folder, self._inherited))

    def _note(self, function: str, name: str, state: str | None) -> None:
        kind, _, rest = name.partition(":")
        if kind == "file" and _absolute(self.folder / rest) in self._own.writers:
            self._note_written([rest])
        if self._known.note(function, name, state):
            self._news.read.setdefault(function, {})[name] = self._known.read[function][name]

    def _note_written(self, names: Iterable[str]) -> None:
        self._news.written.update(names := list(names))
        self._known.written.update(names)

    def _has_read(self, name: str) -> list[str]:
        """The functions that have read an input, and found it."""
        return [function for function, states in self._known.read.items() if states.get(name)]

    def _settle(self) -> None:
        """Look at what was opened. A file that has changed unread is the function's own work."""
        for (function, name), (path, before) in self._open.items():
            if _signature(path) != before and path not in self._own.writers:
                as_read = name.replace("named:", "file:", 1)
                if name.startswith("list:") or not self._has_read(as_read):
                    self._wrote(path, may_be_cache=False)
                else:
                    self._record(function, name)
        self._open.clear()

    def _opened(self, name: Any, _: Any, flags: int) -> None:
        if flags & _WRITES:  # `tempfile` announces the folder in which it makes a file.
            is_folder = isinstance(name, _PATH) and _absolute(name).is_dir()
            self._wrote(name, unless_there=is_folder, may_be_cache=not flags & os.O_APPEND)
            if flags & os.O_APPEND and isinstance(name, _PATH):
                self._own.logs.add(_absolute(name))
        else:
            self._file("named" if flags & os.O_RDWR else "file", name)

    def _wrote(self, name: Any, unless_there: bool = False, may_be_cache: bool = True) -> None:
        if isinstance(name, _PATH) and not (unless_there and os.path.exists(name)):  # noqa: PTH110
            self._own.add(path := _absolute(name), may_be_cache)
            relative = os.path.relpath(path, self.folder)
            spellings = [f"{kind}:{relative}" for kind in ("file", "named", "list")]
            self._note_written(p for p in self._listings if _fits(relative, p))
            if any(each in known for known in self._known.read.values() for each in spellings):
                self._note_written([relative])
            for function in self._has_read(spellings[0]):  # It is no cache that is made once.
                self._note(function, spellings[0], CHANGED)

    def _file(self, kind: str, name: Any) -> None:
        if not isinstance(name, _PATH) or not self._matters(path := _absolute(name)):
            return
        is_cache = kind == "file" and self._own.is_cache(path)
        if self._own.include(path) and not is_cache:
            return
        signed, name = inputs.signature(path), inputs.name_of(kind, path, self.folder)
        known = self._known.read.get(self._function or "", {})
        if (self._function, name) in self._open and not (is_cache and known.get(name) is None):
            return
        if path.is_dir() or (signed and not path.is_file()):
            return
        if (
            signed
            and signed[0] >= self._began
            and name not in known
            and path not in self._own.writers
        ):
            return  # Another program has just written it for this very run.
        for function in self._readers():
            self._record(function, name)
            self._open[function, name] = path, signed

    def _matters(self, path: Path) -> bool:
        text = str(path)
        if text.startswith(self.ignored) or "__pycache__" in text or not is_local(text):
            return False
        return not self._own.is_temporary(path)

    def _listed(self, name: Any) -> None:
        codes = (frame.f_code for frame in _stack())
        # A pattern is recorded as such, and not as the listings that it is matched against.
        in_glob = any(
            "glob" in c.co_filename[-7:] + c.co_name and not is_local(c.co_filename) for c in codes
        )
        if isinstance(name or ".", _PATH) and not in_glob:
            self._pattern(_absolute(name or ".") / "*")

    def _pattern(self, pattern: Any) -> None:
        if self._matters(path := _absolute(pattern)) and not self._own.include(path):
            name = inputs.name_of("list", path, self.folder)
            own = (_fits(str(written), str(path)) for written in self._own.writers)
            if any(own):
                return  # It lists the study's own work.
            for function in self._readers():
                self._listings.add(name.partition(":")[2])
                self._record(function, name)
                self._open.setdefault((function, name), (path, _signature(path)))

    def _ran(self, words: list[Any], cwd: Any) -> None:
        """Any word of a command may name a program or a file."""
        texts = [os.fsdecode(word) for word in words if isinstance(word, _PATH)]
        if asked := variables.in_text(" ".join(texts)):
            self._variables(self._readers(), asked)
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
            if (self._function, path) not in self._scripts and not self._own.include(path):
                self._scripts.add((self._function, path))
                self._variables(self._readers(), variables.in_script(path))
        elif self._function is not None:
            name = inputs.name_of("program", path, self.folder)
            if name not in self._known.read.get(self._function, {}):
                self._record(self._function, name)

    def _asked(self, name: str) -> None:
        """Only what the user's own code asks for counts. Libraries ask for all sorts of things."""
        files = (frame.f_code.co_filename for frame in _stack())
        ours = ("<frozen", __file__, variables.__file__)
        if is_local(next((file for file in files if not file.startswith(ours)), "<frozen")):
            self._variables(self._readers(), [name])

    def _variables(self, functions: Iterable[str], names: Collection[str]) -> None:
        for function in functions:
            for name in filter(variables.is_setting, names):
                self._record(function, f"env:{name}")

    def _readers(self) -> set[str]:
        """The function at work, and all that share the helper which reads: it may cache."""
        helpers = set()
        for frame in _stack():
            file = frame.f_code.co_filename
            if is_local(file) and not file.startswith("<"):
                helpers.add(frame.f_code.co_qualname)
            elif not helpers and file.startswith(_NOT_FOR_THE_STUDY):
                return set()
        if self._function is None:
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
