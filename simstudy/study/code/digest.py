"""A digest of everything in a function's reach that can decide its numbers.

That is its syntax tree; the top-level definitions that it names, transitively, and the data that
they hold; the local modules that they import, whole; and the versions of the installed ones.
"""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.util
import inspect
import json
import pickle
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from simstudy.study.code import packages, syntax
from simstudy.study.code.source import is_local, text_of
from simstudy.study.roles import Role
from simstudy.study.study import Study

Namespace = dict[str, Any]
_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
_STREAMS = (np.random.Generator, np.random.RandomState, random.Random)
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
    versions = packages.versions("numpy")
    for name in reach.installed:
        versions |= packages.versions(name)
    return Code(digest(root, sorted(reach.facts)), versions, frozenset(reach.imports), reach.opaque)


class _Reach:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.facts: set[str] = set()
        self.imports: set[str] = set()
        self.installed: set[str] = set()
        self.opaque = False
        self._seen: set[object] = set()
        self._open: list[int] = []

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
        self._class(kind)
        if isinstance(value, _STREAMS) and value is not np.random.mtrand._rand:
            if self.role.kind in ("generator", "method", "metric"):
                raise self.role.mistake(
                    "uses a random generator made outside it, so its draws would depend on the "
                    "order of the runs. Take the argument rng instead."
                )
        elif kind.__module__.startswith("pandas") and hasattr(value, "to_csv"):
            return digest(value.to_csv(), str(value.dtypes))
        elif hasattr(value, "get_params"):
            return self.value([kind, value.get_params(deep=False)], defined)
        elif hasattr(value, "__wrapped__"):
            return self.value([kind, value.__wrapped__], defined)
        elif hasattr(value, "__dict__") and (_is_own(kind) or kind.__name__ == "SimpleNamespace"):
            held = {k: v for k, v in vars(value).items() if k != "_sort_order_"}
            return self.value([kind, held], defined)
        elif hasattr(value, "dist") and hasattr(value, "kwds"):  # A frozen SciPy distribution.
            return self.value([type(value.dist), value.args, value.kwds], defined)
        elif not defined:
            try:
                return hashlib.sha256(pickle.dumps(value)).hexdigest()
            except Exception:
                self.opaque = True
        return kind.__qualname__

    def _class(self, kind: type) -> Any:
        if not _is_own(kind):
            self._import(kind.__module__)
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
        held = [function.__defaults__, function.__kwdefaults__]
        held.append({name: cell.cell_contents for name, cell in cells})
        if not is_local(code.co_filename):
            self._import(namespace.get("__name__", ""))
            # A library's wrapper, or our adapter, may hold the user's own things.
            ours = namespace.get("__package__") == "simstudy.study"
            inner = held if ours else getattr(function, "__wrapped__", None)
            return [code.co_qualname, self.value(inner, defined)]
        nodes = self._nodes(function)
        for node in nodes:
            self._follow(node, namespace, frozenset(code.co_freevars))
        # Defaults and closures can hold what no top-level statement names, as a loop's variable.
        top_level = code.co_qualname == code.co_name and code.co_name in self._definitions(
            namespace
        )
        return [list(map(ast.unparse, nodes)), self.value(held, defined or top_level)]

    def _nodes(self, function: FunctionType) -> list[ast.AST]:
        """The function's source; none if it is lost, or the file has changed since it was run."""
        code = function.__code__
        try:
            parsed = _syntax(code.co_filename, function.__globals__)
        except SyntaxError:
            nodes = []
        else:
            in_file = code.co_filename == function.__globals__.get("__file__")
            nodes = parsed.nodes_of(code) if not in_file or parsed.compiles_to(code) else []
        self.opaque |= not nodes
        return nodes

    def _definitions(self, namespace: Namespace) -> dict[str, list[ast.stmt]]:
        file = namespace.get("__file__")
        return _syntax(file, namespace).definitions if file else {}

    def _follow(self, node: ast.AST, namespace: Namespace, local: frozenset[str]) -> None:
        if not self._first(node):
            return
        for name in syntax.imports(node):
            self._import(name, namespace.get("__package__"))
        names = syntax.names_used(node) - local
        if names & _REACH_ANYTHING:
            self.opaque |= "__file__" not in namespace
            names |= self._definitions(namespace).keys()
        for name in sorted(names):
            if (
                name in namespace
                and not name.startswith("__")
                and self._first((id(namespace), name))
            ):
                self._name(name, namespace)

    def _name(self, name: str, namespace: Namespace) -> None:
        value, definitions = namespace[name], self._definitions(namespace)
        statements = (
            [] if isinstance(value, Study) else definitions.get(name, definitions.get("*", []))
        )
        outer, self._open = self._open, []
        described = self.value(value, defined=bool(statements))
        self._open = outer
        self.facts.add(digest(name, list(map(ast.unparse, statements)), described))
        for statement in statements:
            self._follow(statement, namespace, frozenset())

    def _module(self, module: ModuleType) -> Any:
        self._import(module.__name__)
        file = getattr(module, "__file__", None)
        if not file or not is_local(file):
            return module.__name__
        public = {name: item for name, item in vars(module).items() if not name.startswith("__")}
        data = (*_SCALARS, np.ndarray, list, tuple)
        return self.value({k: v for k, v in public.items() if isinstance(v, data)}, defined=True)

    def _import(self, name: str, package: str | None = None) -> None:
        if name.startswith("."):
            name = importlib.util.resolve_name(name, package) if package else ""
        if not name or not self._first(name):
            return
        self.imports.add(name)
        specs = list(_specs(name))
        if specs and not is_local(specs[0].origin or next(iter(_folders(specs[0])), "<frozen")):
            self.installed.add(name)
            return
        for spec in specs:
            if spec.origin and spec.origin.endswith(".py"):
                tree = syntax.parse(text_of(spec.origin), frozenset()).tree
                self.facts.add(digest(spec.name, ast.unparse(tree)))
                for imported in syntax.imports(tree):
                    self._import(imported, spec.parent)
                self._compare_with_memory(spec)
            elif spec.has_location and spec.origin:
                self.facts.add(hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest())

    def _compare_with_memory(self, spec: importlib.machinery.ModuleSpec) -> None:
        """A module that was imported long ago, as in a notebook, may be older than its file."""
        held = list(getattr(sys.modules.get(spec.name), "__dict__", {}).values())
        held += [
            member for item in held if isinstance(item, type) for member in vars(item).values()
        ]
        for item in held:
            if isinstance(item, FunctionType) and item.__code__.co_filename == spec.origin:
                self._nodes(item)


def _syntax(file: str, namespace: Namespace) -> syntax.Syntax:
    studies = frozenset(name for name, value in namespace.items() if isinstance(value, Study))
    return syntax.parse(text_of(file), studies)


def _is_own(kind: type) -> bool:
    """Whether the user wrote this class."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_local(file) if file else kind.__module__.partition(".")[0] not in _known_modules()


def _known_modules() -> set[str]:
    return {name for name in sys.modules if not name.startswith("__")}


def _is_written(member: Any) -> bool:
    """Whether a special method was written out, not generated as a dataclass's are."""
    return isinstance(member, FunctionType) and bool(
        text_of(inspect.unwrap(member).__code__.co_filename)
    )


def _folders(spec: importlib.machinery.ModuleSpec) -> list[str]:
    return list(spec.submodule_search_locations or [])


def _specs(dotted: str) -> Iterator[importlib.machinery.ModuleSpec]:
    """The modules along a dotted name, found without importing them."""
    name, *rest = dotted.split(".")
    spec = None if name.startswith("__") else importlib.util.find_spec(name)
    while spec:
        yield spec
        if not rest:
            return
        name = f"{name}.{rest.pop(0)}"
        spec = importlib.machinery.PathFinder.find_spec(name, _folders(spec))
