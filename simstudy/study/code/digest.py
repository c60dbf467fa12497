"""A digest of everything in a function's reach that can decide its numbers.

That is its syntax tree; the top-level definitions that it names, transitively, and the data that
they hold; the local modules that they import, whole; and the versions of the installed ones.
"""

import ast
import functools
import hashlib
import inspect
import io
import json
import pickle
import sys
from dataclasses import dataclass
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from simstudy.study.code import syntax
from simstudy.study.code.modules import Modules, Namespace, definition_of, statements_of
from simstudy.study.code.source import is_local, text_of
from simstudy.study.roles import Role
from simstudy.study.running.streams import is_global
from simstudy.study.study import Study

_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
_REACH_ANYTHING = {"eval", "exec", "globals"}


def digest(*parts: Any) -> str:
    """A short, stable name for JSON-like parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Code:
    """What one function amounts to.

    `digest` covers source, and plain data to six digits; it is the same in every process, on any
    processor. `objects` covers every digit, and the pickles of all else, which need not be. It is
    None if something has no source to go by.
    """

    digest: str
    objects: str | None
    packages: dict[str, str]
    imports: frozenset[str]


def inspect_role(role: Role) -> Code:
    """Follow everything that the role's function can reach."""
    reach = _Reach()
    root, modules = reach.value(role.function, defined=False), reach.modules
    if role.kind != "figure":  # Planning must not wait for the imports of a drawing module.
        for module in modules.loaded():
            reach.contents(module)
    return Code(
        digest(root, sorted(reach.facts), modules.local),
        None if reach.opaque or modules.unknown else reach.exact.hexdigest(),
        modules.versions,
        frozenset(modules.names),
    )


class _Reach:
    def __init__(self) -> None:
        self.facts: set[str] = set()
        self.exact = hashlib.sha256()
        self.modules = Modules()
        self.opaque = False
        self._seen: set[object] = set()
        self._open: list[int] = []

    def _first(self, key: object) -> bool:
        first = key not in self._seen
        self._seen.add(key)
        return first

    def contents(self, module: ModuleType) -> None:
        """What a local module holds now, which files or an older text may have decided."""
        for name in sorted(name for name in vars(module) if not name.startswith("__")):
            if not isinstance(value := vars(module)[name], ModuleType):
                self.facts.add(digest(name, self.value(value, defined=True)))

    def value(self, value: Any, defined: bool) -> Any:
        """Describe a value. `defined` says that the statements that made it are digested too."""
        if isinstance(value, float | np.floating):
            self.exact.update(repr(value).encode())
            return f"{value:.6g}"
        if isinstance(value, _SCALARS):
            return repr(value)
        if id(value) in self._open:
            return "itself"
        self._open.append(id(value))
        described = self._compound(value, defined)
        self._open.pop()
        return described

    def _compound(self, value: Any, defined: bool) -> Any:
        describe = functools.partial(self.value, defined=defined)
        match value:
            case list() | tuple():
                return [type(value).__name__, *map(describe, value)]
            case set() | frozenset():
                return sorted(map(digest, map(describe, value)))
            case dict():
                return [[describe(key), describe(item)] for key, item in value.items()]
            case np.ndarray() if value.dtype != object:
                self.exact.update(value.tobytes())
                return [str(value.dtype), value.shape, hashlib.sha256(_rough(value)).hexdigest()]
            case np.ndarray():
                return describe(value.tolist())
            case PurePath():
                return "path" if defined else str(value)  # A study's folder may be moved.
            case Study():
                return "study"
            case ModuleType():
                self.modules.add(value.__name__)
                return value.__name__
            case FunctionType():
                return self._function(value, defined)
            case MethodType():
                return describe([value.__func__, value.__self__])
            case functools.partial():
                return describe([value.func, value.args, value.keywords])
            case property():
                return describe([value.fget, value.fset])
            case type():
                return self._class(value)
        return self._object(value, defined)

    def _object(self, value: Any, defined: bool) -> Any:
        kind = self._class(type(value))
        if hasattr(value, "__wrapped__"):
            return [kind, self.value(value.__wrapped__, defined)]
        if hasattr(value, "__dict__") and _is_own(type(value)):
            return [kind, self.value(vars(value), defined)]
        if not is_global(value):
            content = io.BytesIO()
            try:
                _Pickler(content, self).dump(value)
            except Exception:
                self.opaque |= not defined
            else:
                self.exact.update(content.getvalue())
        return kind

    def _class(self, kind: type) -> Any:
        if not _is_own(kind):
            self.modules.add(kind.__module__)
            return f"{kind.__module__}.{kind.__qualname__}"
        members = {
            name: member
            for name, member in vars(kind).items()
            if not name.startswith(("__", "_abc_")) or _is_written(member)
        }
        defined = bool(getattr(sys.modules.get(kind.__module__), "__file__", None))
        fields = getattr(kind, "__dataclass_fields__", {})
        return self.value([kind.__name__, kind.__bases__, members, list(fields)], defined)

    def _function(self, function: FunctionType, defined: bool) -> Any:
        code, namespace = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        closed = {name: cell.cell_contents for name, cell in cells}
        if not is_local(code.co_filename):
            self.modules.add(namespace.get("__name__", ""))
            # Our adapter holds the user's estimator; a library's wrapper may hold their function.
            if namespace.get("__package__") != "simstudy.study":
                closed = {name: item for name, item in closed.items() if type(item) is FunctionType}
            inner = [closed, getattr(function, "__wrapped__", None)]
            return [code.co_qualname, self.value(inner, defined)]
        nodes = definition_of(function)
        self.opaque |= not nodes
        for node in nodes:
            self._follow(node, namespace, frozenset(closed))
        # A closure can hold what no top-level statement names, such as a loop's variable.
        defined = defined or code.co_qualname in statements_of(namespace)
        held = [function.__defaults__, function.__kwdefaults__, closed]
        return [list(map(ast.unparse, nodes)), self.value(held, defined)]

    def _follow(self, node: ast.AST, namespace: Namespace, local: frozenset[str]) -> None:
        if not self._first(node):
            return
        for name in syntax.imports(node):
            self.modules.add(name, namespace.get("__package__"))
        names = (syntax.names_used(node) | syntax.names_quoted(node)) - local
        if names & _REACH_ANYTHING:
            self.opaque |= "__file__" not in namespace
            names |= statements_of(namespace).keys()
        for name in sorted(name for name in names & namespace.keys() if not name.startswith("__")):
            if isinstance(study := namespace[name], Study):
                asked = syntax.attributes(node, name) or {"seed", "replicates", "level", "null"}
                self.facts |= {digest(each, repr(vars(study).get(each))) for each in asked}
            elif self._first((id(namespace), name)):
                self._name(name, namespace)

    def _name(self, name: str, namespace: Namespace) -> None:
        by_name = statements_of(namespace)
        statements = by_name.get(name, by_name.get("*", []))
        outer, self._open = self._open, []
        described = self.value(namespace[name], defined=bool(statements))
        self._open = outer
        self.facts.add(digest(name, list(map(ast.unparse, statements)), described))
        for statement in statements:
            self._follow(statement, namespace, frozenset())


class _Pickler(pickle.Pickler):
    """Describes the code inside an object, where pickle would only name it."""

    def __init__(self, file: io.BytesIO, reach: _Reach) -> None:
        super().__init__(file)
        self.reach = reach

    def persistent_id(self, value: Any) -> str | None:
        if is_global(value):
            return "global"
        if isinstance(value, type | FunctionType | ModuleType | PurePath):
            return digest(self.reach.value(value, defined=isinstance(value, PurePath)))
        return None


def _rough(array: np.ndarray) -> bytes:
    if array.dtype.kind not in "fc":
        return array.tobytes()
    finite = np.nan_to_num(array, posinf=0, neginf=0)
    largest = np.abs(finite).max(initial=0) or 1
    return f"{largest:.6g}".encode() + (np.round(finite / largest, 6) + 0).tobytes()


def _is_own(kind: type) -> bool:
    """Whether the user wrote this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_local(file) if file else kind.__module__.startswith("__")


def _is_written(member: Any) -> bool:
    """Whether a special method was written out, not generated as a dataclass's are."""
    if not isinstance(member, FunctionType):
        return False
    return bool(text_of(inspect.unwrap(member).__code__.co_filename))
