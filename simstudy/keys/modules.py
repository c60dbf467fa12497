"""The modules in a function's reach: local ones by their whole text, installed ones by version."""

import ast
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from simstudy.keys import packages, syntax
from simstudy.keys.lazy import resolve_imports
from simstudy.keys.packages import is_local
from simstudy.keys.source import text_of
from simstudy.storage import checksum
from simstudy.study.definition import Definition

Namespace = dict[str, Any]


class Modules:
    """Follows imports. `unknown` says that a module's name is computed when the code runs."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.local: dict[str, str] = {}
        self.trees: list[ast.AST] = []
        self.versions = packages.versions("numpy")
        self.unknown = False

    def add(self, name: str, package: str | None = None) -> None:
        """Take in a dotted name, and all that the local modules along it import."""
        self.unknown |= name == syntax.COMPUTED
        if name.startswith("."):
            name = importlib.util.resolve_name(name, package) if package else ""
        if not name or name in self.names:
            return
        self.names.add(name)
        for dotted, spec in _specs(name):
            place = spec.origin or next(iter(_folders(spec)), "frozen")
            if place in ("built-in", "frozen") or not is_local(place):
                self.versions |= packages.versions(name)
                return
            if spec.origin and spec.origin.endswith(".py"):
                tree = syntax.parse(text_of(spec.origin), frozenset()).tree
                self.local[dotted] = ast.unparse(tree)
                self.trees.append(tree)
                for imported in syntax.imports(tree):
                    self.add(imported, dotted if _folders(spec) else dotted.rpartition(".")[0])
            elif spec.origin:
                self.local[dotted] = checksum(Path(spec.origin))

    def loaded(self) -> Iterator[ModuleType]:
        """Each local module, those found meanwhile too, imported now if it was not yet."""
        given: set[str] = set()
        while waiting := sorted(self.local.keys() - given):
            given.add(waiting[0])
            with suppress(Exception):  # The run that imports it will say what is wrong.
                importlib.import_module(waiting[0])
            resolve_imports()
            if waiting[0] in sys.modules:
                yield sys.modules[waiting[0]]


def definition_of(function: FunctionType) -> list[ast.AST]:
    """The function's source; none if it is lost, or the file has changed since it was run."""
    code = function.__code__
    try:
        parsed = syntax_of(code.co_filename, function.__globals__)
    except SyntaxError:
        return []
    in_file = code.co_filename == function.__globals__.get("__file__")
    return parsed.nodes_of(code) if not in_file or parsed.compiles_to(code) else []


def statements_of(namespace: Namespace) -> dict[str, list[ast.stmt]]:
    """A module's top-level statements, by the names that they touch. A notebook has none."""
    file = namespace.get("__file__")
    return syntax_of(file, namespace).definitions if file else {}


def syntax_of(file: str, namespace: Namespace) -> syntax.Syntax:
    """The syntax of the file or cell that ran in this namespace."""
    studies = frozenset(name for name, value in namespace.items() if isinstance(value, Definition))
    return syntax.parse(text_of(file), studies)


def _folders(spec: importlib.machinery.ModuleSpec) -> list[str]:
    return list(spec.submodule_search_locations or [])


def _specs(dotted: str) -> Iterator[tuple[str, importlib.machinery.ModuleSpec]]:
    """The modules along a dotted name, found without importing them."""
    name, *rest = dotted.split(".")
    spec = None
    with suppress(ValueError):  # Raised for a module that was made in memory.
        spec = importlib.util.find_spec(name)
    while spec:
        yield name, spec
        if not rest:
            return
        name = f"{name}.{rest[0]}"
        spec = importlib.machinery.PathFinder.find_spec(rest.pop(0), _folders(spec))
