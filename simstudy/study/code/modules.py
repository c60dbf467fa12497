"""The modules in a function's reach: local ones by their whole text, installed ones by version."""

import ast
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

from simstudy.study.code import packages, syntax
from simstudy.study.code.source import is_local, text_of
from simstudy.study.store.files import checksum
from simstudy.study.study import Study

Namespace = dict[str, Any]


class Modules:
    """Follows imports. `outdated` says that one in memory is older than its file."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.local: dict[str, str] = {}
        self.versions = packages.versions("numpy")
        self.outdated = False

    def add(self, name: str, package: str | None = None) -> None:
        """Take in a dotted name, and all that the local modules along it import."""
        if name.startswith("."):
            name = importlib.util.resolve_name(name, package) if package else ""
        if not name or name in self.names:
            return
        self.names.add(name)
        specs = list(_specs(name))
        if specs and not is_local(specs[0].origin or next(iter(_folders(specs[0])), "<frozen")):
            self.versions |= packages.versions(name)
            return
        for spec in specs:
            if spec.origin and spec.origin.endswith(".py"):
                tree = syntax.parse(text_of(spec.origin), frozenset()).tree
                self.local[spec.name] = ast.unparse(tree)
                self.outdated |= not all(map(definition_of, _functions_in_memory(spec)))
                for imported in syntax.imports(tree):
                    self.add(imported, spec.parent)
            elif spec.has_location and spec.origin:
                self.local[spec.name] = checksum(Path(spec.origin))


def definition_of(function: FunctionType) -> list[ast.AST]:
    """The function's source; none if it is lost, or the file has changed since it was run."""
    code = function.__code__
    try:
        parsed = _syntax(code.co_filename, function.__globals__)
    except SyntaxError:
        return []
    in_file = code.co_filename == function.__globals__.get("__file__")
    return parsed.nodes_of(code) if not in_file or parsed.compiles_to(code) else []


def statements_of(namespace: Namespace) -> dict[str, list[ast.stmt]]:
    """A module's top-level statements, by the names that they touch. A notebook has none."""
    file = namespace.get("__file__")
    return _syntax(file, namespace).definitions if file else {}


def _syntax(file: str, namespace: Namespace) -> syntax.Syntax:
    studies = frozenset(name for name, value in namespace.items() if isinstance(value, Study))
    return syntax.parse(text_of(file), studies)


def _functions_in_memory(spec: importlib.machinery.ModuleSpec) -> list[FunctionType]:
    held = list(getattr(sys.modules.get(spec.name), "__dict__", {}).values())
    held += [member for item in held if isinstance(item, type) for member in vars(item).values()]
    return [
        f for f in held if isinstance(f, FunctionType) and f.__code__.co_filename == spec.origin
    ]


def _folders(spec: importlib.machinery.ModuleSpec) -> list[str]:
    return list(spec.submodule_search_locations or [])


def _specs(dotted: str) -> Iterator[importlib.machinery.ModuleSpec]:
    """The modules along a dotted name, found without importing them."""
    name, *rest = dotted.split(".")
    spec = None
    with suppress(ValueError):  # Raised for a module that was made in memory.
        spec = importlib.util.find_spec(name)
    while spec:
        yield spec
        if not rest:
            return
        name = f"{name}.{rest.pop(0)}"
        spec = importlib.machinery.PathFinder.find_spec(name, _folders(spec))
