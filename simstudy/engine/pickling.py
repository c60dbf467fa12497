"""Sending a study to a worker by pickle, when it lives in a notebook or an unguarded script."""

import ast
import importlib
import inspect
import io
import linecache
import math
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

lazy import cloudpickle

from simstudy.engine.loading import remember
from simstudy.keys import libraries
from simstudy.keys.cells import Statement, settings_in_cells
from simstudy.keys.modules import Namespace, syntax_of
from simstudy.keys.packages import is_local
from simstudy.store import setups
from simstudy.study import streams
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError, users_traceback


def statements_to_repeat(namespaces: Iterable[Namespace]) -> tuple[list[Statement], bool]:
    """The settings that these files or cells have made, and whether they have other effects."""
    found, others = [], False
    for names in namespaces:
        if not names.get("__file__", "").endswith(".py"):
            # One that failed in the notebook, as a misspelt one does, must not stop the workers.
            for text, values in settings_in_cells(names):
                found.append(Statement(f"try: {text}\nexcept Exception: pass", values))
            continue
        lines = [
            line
            for frame, line in traceback.walk_stack(inspect.currentframe())
            if frame.f_globals is names and frame.f_code.co_name == "<module>"
        ]
        parsed = syntax_of(names["__file__"], names)
        own = [
            Statement.of(ast.unparse(each), names)
            for each in parsed.settings_before(min(lines, default=math.inf))
        ]
        found += (own := [each for each in own if can_be_pickled(each.values)])
        others |= len(own) < len(parsed.effects)
    return found, others


def can_be_pickled(values: Mapping[str, Any]) -> bool:
    """Whether these named values can be sent."""
    try:
        setups.dumps(values, streams.GLOBALS | _of_libraries(values), buffers=[])
    except Exception:
        return False
    return True


def to_pickle(
    study: Definition, modules: list[ModuleType], statements: list[Statement], names: Namespace
) -> bytes:
    """A study as it is in this process, with its local `modules` and the libraries' settings.

    `names` are the globals in its reach. Pickle alone would miss those that a formula names.
    """
    cells = {name: entry[2] for name, entry in linecache.cache.items() if len(entry) == 4}
    texts = {role.file: "".join(cells.get(role.file, ())) for role in study.roles}
    by_name = {**streams.GLOBALS, **_to_make_again(modules, names)}
    for values in (names, *(statement.values for statement in statements)):
        by_name |= _of_libraries(values)
    fresh = [m for m in modules if m.__name__ not in cloudpickle.list_registry_pickle_by_value()]
    for module in fresh:
        cloudpickle.register_pickle_by_value(module)
    try:
        sendable = {name: value for name, value in names.items() if can_be_pickled({name: value})}
        return setups.dumps(
            (study, texts, libraries.unusual_settings(), statements, sendable), by_name
        )
    except Exception as error:
        raise StudyError(
            f"The study cannot be handed to a worker process: {error}. Open such a thing inside "
            "the function that uses it, or put the study into a file."
        ) from None
    finally:
        for module in fresh:
            cloudpickle.unregister_pickle_by_value(module)


def from_pickle(content: bytes) -> Definition:
    """The reverse of `to_pickle`."""
    try:
        study, texts, settings, statements, names = setups.loads(content, _Remade(streams.GLOBALS))
        for statement in statements:
            exec(statement.text, statement.values)
    except StudyError:
        raise
    except Exception as error:
        raise StudyError(f"A worker could not load the study.\n{users_traceback(error)}") from None
    for file, text in texts.items():
        remember(file, text)
    for role in study.roles:
        own = getattr(inspect.unwrap(role.function), "__globals__", {})
        own.update(names if own.get("__name__") == "__main__" else {})
    libraries.apply(settings)
    return study


def _to_make_again(modules: list[ModuleType], names: Mapping[str, Any]) -> dict[str, Any]:
    """What cannot be sent, but a worker can get: a log file, and what a local module opens."""
    found: dict[str, Any] = {}
    for value in names.values():
        is_log = isinstance(value, io.TextIOWrapper) and getattr(value, "mode", "") in ("w", "a")
        if is_log and isinstance(value.name, str) and Path(value.name).is_file():
            found[f"log {value.encoding} {value.name}"] = value
    for module in modules:
        for name, value in vars(module).items():
            is_data = not isinstance(value, FunctionType | type | ModuleType)
            if is_data and not name.startswith("__") and not can_be_pickled({name: value}):
                found[f"import {module.__name__} {name}"] = value
    return found


def _of_libraries(values: Mapping[str, Any]) -> dict[str, Any]:
    """Installed modules, and their own objects such as mpmath's `mp`. A worker imports those."""
    found = {}
    for name, value in values.items():
        if isinstance(value, ModuleType):
            home, name = value.__name__, ""
        else:
            kind = value if isinstance(value, type) else type(value)
            home = str(kind.__module__).partition(".")[0]
        module = sys.modules.get(home)
        installed = (file := getattr(module, "__file__", None)) and not is_local(file)
        if (
            installed
            and home != "__main__"
            and (vars(module).get(name) if name else module) is value
        ):
            found[f"import {home} {name}"] = value
    return found


class _Remade(dict[str, Any]):
    """Gets the things that `_to_make_again` and `_of_libraries` named."""

    def __missing__(self, key: str) -> Any:
        how, first, second = key.split(" ", 2)
        if how == "log":
            return self.setdefault(key, Path(second).open("a", buffering=1, encoding=first))
        module = importlib.import_module(first)
        return getattr(module, second) if second else module
