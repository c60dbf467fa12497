"""An R function as a Python one."""

import hashlib
import inspect
import keyword
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from simstudy.keys import source
from simstudy.keys.digests import digest
from simstudy.keys.scripts import Script, ScriptFunction
from simstudy.r import files, from_r, to_r, wire
from simstudy.study.errors import StudyError, suggest
from simstudy.study.names import STANDARD
from simstudy.study.streams import R_STREAM


class RError(Exception):
    """An error in R, as from `stop()`. Its text is R's message; a note holds R's calls.

    Examples
    --------
    >>> print(RError("singular fit"))
    singular fit
    """


class RWarning(UserWarning):
    """A warning from R, as from `warning()`.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=RWarning):
    ...     warnings.warn("did not converge", RWarning)
    """


def function(file: str | os.PathLike[str], name: str) -> Callable[..., Any]:
    """Make a Python function of an R function, to be a generator, step, method or metric.

    Its formals are wired by name, like any function's arguments. It takes no `rng`: R's own
    random numbers are seeded from the run's stream. The comment above it is its docstring.

    Parameters
    ----------
    file : str or path
        The R file that defines it, from the folder of the file that calls this.
    name : str
        The function's name in R, which is also its name in the study.

    Returns
    -------
    callable
        It takes keywords, and returns a dict for a named list.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from simstudy import Study, r
    >>> with TemporaryDirectory() as folder:
    ...     file = Path(folder, "methods.R")
    ...     _ = file.write_text("middle <- function(x) list(estimate = median(x))")
    ...     middle = Study("centre").method(r.function(file, "middle"))
    ...     middle(x=[1, 2, 9])
    {'estimate': 2.0}
    """
    frame = inspect.currentframe()
    caller = frame.f_back.f_globals if frame and frame.f_back else {}
    in_file = "__file__" in caller and "get_ipython" not in caller
    folder = (
        Path(os.path.normpath(Path(caller["__file__"], "..").absolute())) if in_file else Path.cwd()
    )
    return RFunction(Path(os.path.normpath(folder / Path(file).expanduser())), folder, name)


class RFunction(ScriptFunction):
    """In a worker it keeps to the text that is in the keys. Elsewhere it follows the file."""

    def __init__(self, path: Path, folder: Path, name: str) -> None:
        self.__name__, self._pinned = name, source.is_frozen()
        if self._pinned:
            self._file = files.load(path, folder, source.snapshot())
            source.keep(self._file.texts)
        else:
            self._file = files.inspect(path, folder)
        described = self._described(self._file)
        self.__doc__, self._required = described["doc"], dict(described["required"])
        self._formals = {python_name(n): n for n in self._required if n != "..."}
        self.__signature__ = self._signature()

    def __repr__(self) -> str:
        return f"<R function {self.__name__} of {self._file.path.name}>"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker has received it from a notebook. R starts now, and in no run's time."""
        vars(self).update(state, _pinned=True)
        sent = self._file
        self._file = files.load(sent.path, sent.folder, sent.texts)
        if self._file.digest != sent.digest:
            raise StudyError(f"A file that {sent.path} reads has just changed. Run it again.")

    def script(self) -> Script:
        file = self._current()
        called = [self.__name__]
        for name in called:
            called += [
                n for n in file.functions[name]["names"] if n in file.functions and n not in called
            ]
        return Script(
            digest=digest(file.digest, self.__name__),
            versions=file.versions,
            checksums={os.path.normpath(path): file.states[path] for path in file.texts},
            data=file.data,
            strings=file.strings,
            sources={name: file.functions[name]["source"] for name in called},
            seeds=any("seed" in word for name in called for word in file.functions[name]["names"]),
            reads_environment=any("Sys.getenv" in text for text in file.texts.values()),
        )

    def __call__(self, /, *unnamed: Any, **arguments: Any) -> Any:
        from simstudy.r import embedded

        if unnamed:
            arguments = dict(zip(self._formals, unnamed, strict=False), **arguments)
            if len(unnamed) > len(self._formals):
                raise TypeError(f"{self!r} takes at most {len(self._formals)} arguments")
        file = self._file
        if not self._pinned:
            file = files.load(file.path, file.folder, {})
            if not file.is_current():
                file = files.load(file.path, file.folder, {}, again=True)
        names = [self._formals.get(name, name) for name in arguments]
        given = to_r.named_list(names, map(_encoded, arguments, arguments.values(), strict=True))
        target = wire.texts([file.home, self.__name__])
        answer = embedded.ask("call_function", [target, given], R_STREAM.state)
        if answer.left is not None:
            R_STREAM.state = hashlib.sha256(answer.left).digest()
        for path in answer.opened or ():
            sys.audit("open", path, "r", os.O_RDONLY)
        for text in answer.warnings or ():
            warnings.warn(text, RWarning, stacklevel=2)
        if answer.error:
            error = RError(answer.error[0])
            if answer.calls:
                error.add_note("\n  ".join(["The calls in R, most recent last:", *answer.calls]))
            raise error
        return _outputs(answer.value)

    def _current(self) -> files.RFile:
        if not self._pinned:
            file = files.inspect(self._file.path, self._file.folder)
            described = self._described(file)
            if dict(described["required"]) != self._required:
                raise StudyError(f"The arguments of {self!r} have changed. Run r.function again.")
            self._file, self.__doc__ = file, described["doc"]
        return self._file

    def _described(self, file: files.RFile) -> dict[str, Any]:
        if (name := self.__name__) not in file.functions:
            hint = suggest(str(name), file.functions)
            raise StudyError(f"{file.path} defines no function {name!r}. {hint}")
        return file.functions[name]

    def _signature(self) -> inspect.Signature:
        """A default stays in R, and shows here as `...`."""
        parameter, parameters = inspect.Parameter, []
        for formal, required in self._required.items():
            name = python_name(formal)
            if formal == "...":
                continue
            if name == "rng":
                raise StudyError(f"{self!r} needs no `rng`: R's own random numbers are seeded.")
            if not name.isidentifier() or self._formals[name] != formal:
                raise StudyError(f"{self!r} has an argument {formal!r}, which cannot be wired.")
            default = parameter.empty if required else ...
            parameters.append(parameter(name, parameter.KEYWORD_ONLY, default=default))
        if "..." in self._required:
            parameters.append(parameter("_dots", parameter.VAR_KEYWORD))
        return inspect.Signature(parameters)


@lru_cache(maxsize=1024)
def python_name(name: str) -> str:
    """The name by which a formal or an output is wired: `p.value` as `p_value`."""
    if keyword.iskeyword(name):
        return f"{name}_"
    return plain if (plain := name.replace(".", "_")).isidentifier() else name


def _encoded(name: str, value: Any) -> bytes:
    try:
        if name in STANDARD and isinstance(value, Mapping):  # So that `estimate - truth` works.
            return to_r.entries(list(value.values()), {"names": wire.texts(map(str, value))})
        return to_r.encode(value)
    except TypeError as error:
        raise TypeError(f"{name!r} cannot be passed to R: {error}") from None


def _outputs(result: wire.Vector) -> Any:
    """What a function returned. A named vector stands for a named list here."""
    kind, values, attributes = result
    if kind == wire.LIST and not attributes:
        return list(map(_outputs, values))
    names = list(map(python_name, filter(None, from_r.names_of(result))))
    if not names or len(set(names)) < len(values):
        return from_r.decode(result)
    if "row.names" in attributes:
        return from_r.decode(result).set_axis(names, axis="columns")
    if kind == wire.LIST:
        return dict(zip(names, map(from_r.decode, values), strict=True))
    if len(names) == 1 and names[0] not in STANDARD:  # A metric's number often has a stray name.
        return from_r.decode(result)
    return dict(zip(names, from_r.column(result).tolist(), strict=True))
