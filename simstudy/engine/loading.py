"""Loading a study from its file, in a worker."""

import importlib.abc
import importlib.machinery
import linecache
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from simstudy.keys import source
from simstudy.keys.lazy import resolve_imports
from simstudy.keys.packages import is_local
from simstudy.study.definition import Definition
from simstudy.study.errors import StartAgain, StudyError, users_traceback

MODULE = "__study__"


class _Loader(importlib.machinery.SourceFileLoader):
    """Compiles the frozen text. Cached bytecode can miss an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        remember(self.path, text := source.text_of(self.path))
        return compile(text, self.path, "exec", dont_inherit=True)


class _Finder(importlib.abc.MetaPathFinder):
    """Has the user's own modules loaded by `_Loader`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.origin.endswith(".py") and is_local(spec.origin):
            spec.loader = _Loader(name, spec.origin)
        return spec


def remember(file: str, text: str) -> None:
    """Have tracebacks show this text, whatever the file holds by then."""
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def is_loading() -> bool:
    """Whether simstudy is running a study file, somewhere up the stack."""
    return any(frame.f_code is from_file.__code__ for frame, _ in traceback.walk_stack(None))


def from_file(path: Path, texts: Mapping[str, str]) -> tuple[Definition, dict[str, Any]]:
    """Run a study file, with `texts` in place of the files. Returns its study and its names."""
    source.freeze(texts)
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder())
    sys.path.insert(0, str(path.parent))
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    try:
        _Loader(MODULE, str(path)).exec_module(module)
        resolve_imports()
    except StartAgain:
        raise
    except StudyError as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        placed = ", line " in str(error) or not lines
        raise StudyError(str(error) if placed else f"{path}, line {lines[-1]}: {error}") from None
    except (Exception, SystemExit) as error:
        raise StudyError(f"{path} could not be loaded.\n{users_traceback(error)}") from None
    studies = {v for v in vars(module).values() if isinstance(v, Definition) and v.file == path}
    if len(studies) != 1:
        raise StudyError(f"{path} must make one Study(...) at its top level, not {len(studies)}.")
    return studies.pop(), vars(module)
