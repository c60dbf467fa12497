"""Loading a study file so that the text that runs is the text that is digested."""

import gc
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType

from threadpoolctl import threadpool_limits

from simstudy.study.code.reads import checksums, files_opened
from simstudy.study.errors import StudyError, suggest, users_traceback
from simstudy.study.names import ONE_THREAD
from simstudy.study.study import Study

PACKAGE = Path(__file__).parents[2]
# A wheel carries the workflows inside the package; a checkout has them beside it.
WORKFLOWS = next(p for p in (PACKAGE / "workflows", PACKAGE.parent / "workflows") if p.is_dir())
MODULE = "__study__"

_frozen: dict[str, str] | None = None


def text_of(file: str) -> str:
    """A file's or notebook cell's source, or "". Once a study is loaded, later edits are unseen."""
    if _frozen is not None and file in _frozen:
        return _frozen[file]
    if not Path(file).is_file():
        return "".join(linecache.getlines(file))
    text = importlib.util.decode_source(Path(file).read_bytes())
    if _frozen is not None:
        _frozen[file] = text
    return text


def snapshot() -> dict[str, str]:
    """Every source read since the study was loaded, for its jobs to load in turn."""
    return dict(_frozen or {})


@cache
def _installed() -> tuple[Path, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (PACKAGE, *map(Path, folders))


@cache
def is_local(file: str) -> bool:
    """Whether this is the user's own code, which no package version vouches for."""
    path = Path(file)
    installed = file.startswith("<frozen") or any(map(path.is_relative_to, _installed()))
    return not installed or path.is_relative_to(WORKFLOWS)


class _Loader(importlib.machinery.SourceFileLoader):
    """Compiles the frozen text. Cached bytecode can miss an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        text = text_of(self.path)
        linecache.cache[self.path] = (len(text), None, text.splitlines(keepends=True), self.path)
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


_FINDER = _Finder()


def shipped() -> dict[str, Path]:
    """The studies that come with simstudy."""
    return {path.stem: path for path in sorted(WORKFLOWS.glob("*.py"))}


def locate(study: str) -> Path:
    """The file that STUDY means on a command line."""
    for path in (Path(study), Path(f"{study}.py"), shipped().get(study)):
        if path and path.is_file():
            return path.absolute()
    choices = [*shipped(), *(path.name for path in Path().glob("*.py"))]
    raise StudyError(f"{study!r} is neither a file nor a shipped study. {suggest(study, choices)}")


def loading() -> bool:
    """Whether a study file is being loaded by simstudy, somewhere up the stack."""
    return any(frame.f_code is load.__code__ for frame, _ in traceback.walk_stack(None))


def load(path: Path, sources: Mapping[str, str] | None = None) -> Study:
    """Run a study file, from a snapshot if one is given, and return its study."""
    global _frozen
    _frozen = (_frozen or {}) | dict(sources or {})
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _FINDER)
    sys.path.insert(0, str(path.parent))
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    try:
        with files_opened(is_local) as opened:
            _Loader(MODULE, str(path)).exec_module(module)
    except StudyError as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        placed = ", line " in str(error) or not lines
        raise StudyError(str(error) if placed else f"{path}, line {lines[-1]}: {error}") from None
    except Exception as error:
        raise StudyError(f"{path} could not be loaded.\n{users_traceback(error)}") from None
    studies = {v for v in vars(module).values() if isinstance(v, Study) and v.file == path}
    if len(studies) != 1:
        raise StudyError(f"{path} must make one Study(...) at its top level, not {len(studies)}.")
    (study,) = studies
    study.read = checksums(path.parent, opened.inputs())
    if study.read:
        _empty_caches()
    return study


def _empty_caches() -> None:
    """What a cached function has read is in no digest. Made to read it again, it is watched."""
    for function in (item for item in gc.get_objects() if type(item) is type(is_local)):
        code = getattr(function.__wrapped__, "__code__", None)
        if code and is_local(code.co_filename):
            function.cache_clear()
