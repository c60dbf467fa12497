"""A digest of everything in a function's reach that can decide its numbers.

That is its syntax tree; the top-level definitions that it names, transitively, and the data that
they hold; the local modules that they import, whole; and the versions of the installed ones.
"""

import ast
import functools
import hashlib
import inspect
import json
import random
import sys
from dataclasses import dataclass
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from simstudy.study.code import syntax
from simstudy.study.code.modules import Modules, Namespace, definition_of, statements_of
from simstudy.study.code.source import READ, is_local, text_of
from simstudy.study.roles import Role
from simstudy.study.study import Study

_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
_STREAMS = (np.random.Generator, np.random.RandomState, random.Random)
_GLOBAL_STREAMS = (np.random.mtrand._rand, random.random.__self__)  # type: ignore[attr-defined]
_REACH_ANYTHING = {"eval", "exec", "globals"}


def digest(*parts: Any) -> str:
    """A short, stable name for JSON-like parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Code:
    """What one function amounts to. If `opaque`, part of it has no source and is never cached."""

    digest: str
    packages: dict[str, str]
    imports: frozenset[str]
    opaque: bool


def inspect_role(role: Role) -> Code:
    """Follow everything that the role's function can reach."""
    reach = _Reach(role)
    root = reach.value(role.function, defined=False)
    modules = reach.modules
    return Code(
        digest(root, sorted(reach.facts), modules.local),
        modules.versions,
        frozenset(modules.names),
        reach.opaque or modules.outdated,
    )


class _Reach:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.facts: set[str] = set()
        self.modules = Modules()
        self.opaque = False
        self._seen: set[object] = set()
        self._open: list[int] = []
        self._met_unknown = False

    def _first(self, key: object) -> bool:
        first = key not in self._seen
        self._seen.add(key)
        return first

    def value(self, value: Any, defined: bool) -> Any:
        """Describe a value. `defined` says that the statements that made it are digested too."""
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
                return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
            case np.ndarray():
                return describe(value.tolist())
            case PurePath():
                return "path" if defined else str(value)  # A study's folder may be moved.
            case Study():
                return describe([value.seed, value.level, value.null])
            case ModuleType():
                return self._module(value)
            case FunctionType():
                return self._function(value, defined)
            case MethodType():
                return describe([value.__func__, value.__self__])
            case functools.partial():
                return describe([value.func, value.args, value.keywords])
            case staticmethod() | classmethod():
                return describe(value.__func__)
            case property():
                return describe([value.fget, value.fset])
            case type():
                return self._class(value)
        return self._object(value, defined)

    def _object(self, value: Any, defined: bool) -> Any:
        kind = type(value)
        described = self._class(kind)
        if isinstance(value, _STREAMS) and self.role.kind in ("generator", "method", "metric"):
            if value not in _GLOBAL_STREAMS:
                raise self.role.mistake(
                    "uses a random generator made outside it, so its draws would depend on the "
                    "order of the runs. Take the argument rng instead."
                )
            return described
        if kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas"):
            rows = sys.modules["pandas"].util.hash_pandas_object(value).to_numpy()
            return self.value([rows, list(getattr(value, "columns", [])), str(value.dtypes)], True)
        if hasattr(value, "__wrapped__"):
            return [described, self.value(value.__wrapped__, defined)]
        if hasattr(value, "dist") and hasattr(value, "kwds"):  # A frozen SciPy distribution.
            return self.value([type(value.dist), value.args, value.kwds], defined)
        if hasattr(value, "__dict__") and (_is_own(kind) or hasattr(value, "get_params")):
            return [described, self.value(vars(value), defined)]
        if defined:
            self._met_unknown = True
            return described
        try:
            return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
        except Exception:
            self.opaque = True
            return described

    def _class(self, kind: type) -> Any:
        if not _is_own(kind):
            self.modules.add(kind.__module__)
            return f"{kind.__module__}.{kind.__qualname__}"
        members = {
            name: member
            for name, member in vars(kind).items()
            if not name.startswith("__") or _is_written(member)
        }
        defined = bool(getattr(sys.modules.get(kind.__module__), "__file__", None))
        fields = getattr(kind, "__dataclass_fields__", {})
        return self.value([kind.__name__, kind.__bases__, members, list(fields)], defined)

    def _function(self, function: FunctionType, defined: bool) -> Any:
        code, namespace = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        held: list[Any] = [function.__defaults__, function.__kwdefaults__]
        held.append({name: cell.cell_contents for name, cell in cells})
        if not is_local(code.co_filename):
            self.modules.add(namespace.get("__name__", ""))
            # Our adapter holds the user's estimator; a library's wrapper may hold their function.
            if namespace.get("__package__") != "simstudy.study":
                held = [item for item in held[-1].values() if isinstance(item, FunctionType)]
            return [code.co_qualname, self.value(held, defined)]
        nodes = definition_of(function)
        self.opaque |= not nodes
        for node in nodes:
            self._follow(node, namespace, frozenset(code.co_freevars))
        # A closure can hold what no top-level statement names, such as a loop's variable.
        top_level = code.co_qualname in statements_of(namespace)
        return [list(map(ast.unparse, nodes)), self.value(held, defined or top_level)]

    def _follow(self, node: ast.AST, namespace: Namespace, local: frozenset[str]) -> None:
        if not self._first(node):
            return
        for name in syntax.imports(node):
            self.modules.add(name, namespace.get("__package__"))
        names = syntax.names_used(node) - local
        if names & _REACH_ANYTHING:
            self.opaque |= "__file__" not in namespace
            names |= statements_of(namespace).keys()
        for name in sorted(names):
            if (
                name in namespace
                and not name.startswith("__")
                and self._first((id(namespace), name))
            ):
                self._name(name, namespace)

    def _name(self, name: str, namespace: Namespace) -> None:
        value, definitions = namespace[name], statements_of(namespace)
        statements = (
            [] if isinstance(value, Study) else definitions.get(name, definitions.get("*", []))
        )
        outer, self._open, self._met_unknown = (self._open, self._met_unknown), [], False
        described = self.value(value, defined=bool(statements))
        # What cannot be looked into may have come from any file that the module read.
        read = namespace.get(READ, []) if self._met_unknown else []
        self._open, self._met_unknown = outer
        self.facts.add(digest(name, list(map(ast.unparse, statements)), described, read))
        for statement in statements:
            self._follow(statement, namespace, frozenset())

    def _module(self, module: ModuleType) -> Any:
        self.modules.add(module.__name__)
        file = getattr(module, "__file__", None)
        if not file or not is_local(file):
            return module.__name__
        public = {name: item for name, item in vars(module).items() if not name.startswith("__")}
        data = {k: v for k, v in public.items() if isinstance(v, (*_SCALARS, np.ndarray))}
        return self.value([data, getattr(module, READ, [])], defined=True)


def _is_own(kind: type) -> bool:
    """Whether the user wrote this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_local(file) if file else kind.__module__.startswith("__")


def _is_written(member: Any) -> bool:
    """Whether a special method was written out, not generated as a dataclass's are."""
    return isinstance(member, FunctionType) and bool(
        text_of(inspect.unwrap(member).__code__.co_filename)
    )
