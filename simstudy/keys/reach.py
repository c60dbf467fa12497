"""Everything in a function's reach that can decide its numbers.

That is its syntax tree; the top-level definitions that it names, transitively, and the data that
they hold; the local modules that they import, whole; and the versions of the installed ones.
In doubt, a thing counts.
"""

import ast
import functools
import inspect
import itertools
import re
import string
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from simstudy.keys import syntax
from simstudy.keys.digests import digest
from simstudy.keys.modules import Modules, Namespace, definition_of, statements_of, syntax_of
from simstudy.keys.packages import is_local
from simstudy.keys.scripts import Script, ScriptFunction
from simstudy.keys.source import text_of
from simstudy.keys.values import Describer
from simstudy.study.checks import factors
from simstudy.study.definition import Definition

_REACH_ANYTHING = {"eval", "exec", "globals"}
_LOOKS_AROUND = re.compile(r"sys\.modules|__subclasses__|getmembers|__globals__")
_WORD = re.compile(r"([^\W\d]\w*)(\s*\()?")
_LIKE_A_FILE = re.compile(r"[^\n\0]{1,300}(\.[A-Za-z]\w{0,9}|/[^\n\0]{0,100})")
_SEEDS = re.compile(r"seed|default_rng|Random(State)?\(|random_state|PRNGKey")
_ENVIRONMENT = re.compile(r"environb?\b|getenv")
MAX_TEXTS = 2000  # Beyond so many, strings are data, and are not searched for names.


class Reach(Describer):
    """Describes values and the code inside them, and follows that code to all that it names.

    facts: for each top-level name that was reached, the description of its code and value.
    functions: the user's functions that were reached.
    scripts: the same for functions in another language.
    files: the strings that might name a file.
    words: the strings that might name an environment variable, if it `reads_environment`.
    caches: the cached functions that were reached.
    seeds: whether the code speaks of a seed.
    sourceless: whether something has no source to go by.
    """

    def __init__(self, study: Definition, namespace: Namespace) -> None:
        super().__init__(study.folder)
        self.facts: dict[str, set[str]] = {}
        self.modules = Modules()
        self.functions: list[FunctionType] = []
        self.scripts: list[Script] = []
        self.files: set[str] = set()
        self.words: set[str] = set()
        self.caches: list[Any] = []
        self.seeds = self.sourceless = self.reads_environment = False
        self._roles = {id(role.function) for role in study.roles}
        self._study = study
        self._namespace = namespace  # Where the words of a string are looked up.
        self._followed: set[object] = set()
        self._waiting: list[tuple[str, Namespace]] = []
        self._texts = 0

    @functools.cached_property
    def _factors(self) -> dict[str, list[Any]]:
        return factors(self._study, "generator", "step", "method")

    def finish(self, with_modules: bool = True) -> list[Any]:
        """Follow all the names that were met, and return the description of what they hold."""
        self._follow_names()
        for module in self.modules.loaded() if with_modules else ():
            # What a local module holds now may have come from files, or from an older text.
            names = (n for n, v in vars(module).items() if not isinstance(v, ModuleType))
            self._meet(names, vars(module))
            self._follow_names()
        for tree in self.modules.trees:
            self.files.update(t for t, _ in syntax.texts(tree) if _LIKE_A_FILE.fullmatch(t))
        return [sorted(map(sorted, self.facts.values())), self.modules.local]

    def add_effects(self, namespace: Namespace, drawing: bool) -> None:
        """Take in the top-level statements, here and in local modules, that may affect anything.

        Those that only style plots count only for `drawing`.
        """
        if not (file := namespace.get("__file__")) or not self._is_new(file):
            return
        parsed = syntax_of(file, namespace)
        for statement in (s for s in parsed.effects if drawing or not _styles_plots(s, namespace)):
            self.facts.setdefault("the top of the file", set()).add(ast.unparse(statement))
            self._follow(statement, namespace, frozenset())
        tops = (s for s in parsed.tree.body if isinstance(s, ast.Import | ast.ImportFrom))
        for name in (name for statement in tops for name in syntax.imports(statement)):
            for module in map(sys.modules.get, (name, name.rpartition(".")[0])):
                file = getattr(module, "__file__", None) or ""
                if file.endswith(".py") and is_local(file):
                    self.add_effects(vars(module), drawing)

    def text(self, text: str) -> None:
        self._texts += 1
        if self._texts <= MAX_TEXTS:
            self._read(text, self._namespace, has_names=True)

    def code(self, value: Any) -> Any:
        match value:
            case Definition():
                return "study"
            case ModuleType():
                self.modules.add(value.__name__)
                return value.__name__
            case FunctionType():
                return self._function(value)
            case ScriptFunction():
                return self._script(value)
            case MethodType():
                return self.describe([value.__func__, value.__self__])
            case functools.partial():
                return self.describe([value.func, value.args, value.keywords])
            case property():
                return self.describe([value.fget, value.fset])
            case functools.cached_property():
                return self.describe(value.func)
            case type():
                return self._class(value)
        with suppress(Exception):
            if callable(wrapped := inspect.getattr_static(value, "__wrapped__", None)):
                if hasattr(value, "cache_clear") and _is_local_function(wrapped):
                    self.caches.append(value)
                return self.describe([type(value), wrapped])
            if isinstance(value, staticmethod | classmethod):
                return self.describe(value.__func__)
        return None

    def _object(self, value: Any) -> Any:
        """One of the user's own objects is read as it is, whatever it would tell pickle."""
        kind = type(value)
        if _is_own(kind) and kind.__bases__ == (object,) and hasattr(value, "__dict__"):
            return self.describe(vars(value))
        return super()._object(value)

    def _class(self, kind: type) -> Any:
        if not _is_own(kind):
            self.modules.add(str(kind.__module__))
            return f"{kind.__module__}.{kind.__qualname__}"
        members = {
            name: member
            for name, member in vars(kind).items()
            if (not name.startswith(("__", "_abc_")) and not _is_slot(member))
            or _is_written(member)
        }
        fields = getattr(kind, "__dataclass_fields__", {})
        return self.describe([kind.__name__, kind.__bases__, members, list(fields)])

    def _function(self, function: FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        closed = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                closed[name] = cell.cell_contents
        if not is_local(code.co_filename):
            self.modules.add(namespace.get("__name__", ""))
            # Our adapters hold the user's settings; a library's wrapper may hold their function.
            if not namespace.get("__name__", "").startswith("simstudy.study"):
                closed = {name: item for name, item in closed.items() if type(item) is FunctionType}
            inner = [*closed.values(), getattr(function, "__wrapped__", None)]
            return [code.co_qualname, self.describe(inner)]
        self.functions.append(function)
        nodes = definition_of(function)
        self.sourceless |= not nodes
        for node in nodes:
            self._follow(node, namespace, frozenset(closed))
        attributes = [item for name, item in vars(function).items() if name != "__signature__"]
        held = [function.__defaults__, [*(function.__kwdefaults__ or {}).values()], attributes]
        before = self.unreadable
        described = self.describe([*held, *closed.values()])
        if code.co_qualname in statements_of(namespace):
            self.unreadable = before
        sources = list(map(ast.unparse, nodes))
        self.reads_environment |= any(map(_ENVIRONMENT.search, sources))
        return [sources, described]

    def _script(self, function: ScriptFunction) -> str:
        self.scripts.append(script := function.script())
        self.modules.add(type(function).__module__)
        self.modules.versions |= script.versions
        self.files.update(script.data, filter(_LIKE_A_FILE.fullmatch, script.strings))
        self.words.update(filter(str.isidentifier, script.strings))
        self.seeds |= script.seeds
        self.reads_environment |= script.reads_environment
        return script.digest

    def _is_new(self, thing: object) -> bool:
        new = thing not in self._followed
        self._followed.add(thing)
        return new

    def _follow(self, node: ast.AST, namespace: Namespace, local: frozenset[str]) -> None:
        if not self._is_new(node):
            return
        self.seeds |= bool(_SEEDS.search(source := ast.unparse(node)))
        for name in syntax.imports(node):
            self.modules.add(name, namespace.get("__package__"))
        for text, has_names in syntax.texts(node):
            self._read(text, namespace, has_names)
        for template in filter(_LIKE_A_FILE.fullmatch, syntax.path_templates(node)):
            self.files.update(self._filled_in(template, namespace))
        names = syntax.names_used(node) - local
        if names & _REACH_ANYTHING or _LOOKS_AROUND.search(source):
            self.sourceless |= "__file__" not in namespace
            names |= statements_of(namespace).keys() or _simple_names(namespace)
        for name in (name for name in names if isinstance(namespace.get(name), Definition)):
            asked = syntax.attributes(node, name) or {"seed", "replicates", "level", "null"}
            settings = vars(namespace[name])
            self.facts.setdefault(name, set()).update(f"{a}={settings.get(a)}" for a in asked)
        self._meet(names, namespace)

    def _filled_in(self, template: str, namespace: Namespace) -> Iterator[str]:
        """A path at each level of the factors that it names; with unknown parts, a pattern."""
        names = sorted({name for _, name, _, _ in string.Formatter().parse(template) if name})
        choices = [self._factors.get(name) or [namespace.get(name)] for name in names]
        for values in itertools.islice(itertools.product(*choices), MAX_TEXTS):
            known = zip(names, values, strict=True)
            given = {n: v for n, v in known if isinstance(v, str | int | float | Path)}
            pattern = template
            for name in set(names) - given.keys():
                pattern = re.sub(rf"\{{{name}:[^{{}}]*\}}", syntax.UNKNOWN, pattern)
            # A bare "*.csv" would take in every unrelated file of the folder.
            if not re.fullmatch(r"[*/]*(\.\w+)?", pattern):
                with suppress(ValueError, KeyError, IndexError):
                    yield pattern.format(**given).removeprefix("*/")

    def _read(self, text: str, namespace: Namespace, has_names: bool) -> None:
        """A string may name a file, and its words may name variables, as a formula's do."""
        if text.isidentifier():
            self.words.add(text)
        if _LIKE_A_FILE.fullmatch(text):
            self.files.add(text)
        if has_names and len(text) < 10_000:
            words = _WORD.findall(text)
            # A bare word such as "mean" is no call of the study's method of that name.
            self._meet(
                (w for w, call in words if call or id(namespace.get(w)) not in self._roles),
                namespace,
            )

    def _meet(self, names: Iterable[str], namespace: Namespace) -> None:
        for name in sorted(names):
            hidden = name.startswith("__") or ("get_ipython" in namespace and _is_history(name))
            if name in namespace and not hidden and self._is_new((id(namespace), name)):
                self._waiting.append((name, namespace))

    def _follow_names(self) -> None:
        while self._waiting:
            name, self._namespace = self._waiting.pop()
            if isinstance(value := self._namespace[name], Definition):
                continue
            by_name = statements_of(self._namespace)
            statements = by_name.get(name, by_name.get("*", []))
            before = self.unreadable
            described = digest(name, list(map(ast.unparse, statements)), self.describe(value))
            self.facts.setdefault(name, set()).add(described)
            if statements and self.unreadable > before:  # Its statements stand for it.
                self.unreadable = before
                self.files.update(_file_behind(value))
            for statement in statements:
                self._follow(statement, self._namespace, frozenset())


def _file_behind(value: Any) -> list[str]:
    """The name of the file that an open handle or archive reads from."""
    names = []
    for attribute in ("name", "filename"):
        with suppress(Exception):
            names.append(getattr(getattr(value, "zip", value), attribute))
    return [str(name) for name in names if isinstance(name, str | Path)]


def _styles_plots(statement: ast.stmt, namespace: Namespace) -> bool:
    used = (namespace.get(name) for name in syntax.names_used(statement))
    homes = (
        v.__name__ if isinstance(v, ModuleType) else getattr(v, "__module__", "") for v in used
    )
    simple = isinstance(statement, ast.Expr | ast.Assign)
    return simple and any(str(home).startswith(("matplotlib", "seaborn")) for home in homes)


def _simple_names(namespace: Namespace) -> set[str]:
    """The names in a notebook that hold code or a plain value."""
    simple = FunctionType | type | ModuleType | int | float | str | tuple
    return {name for name, value in namespace.items() if isinstance(value, simple)}


def _is_history(name: str) -> bool:
    """Whether IPython keeps its inputs and outputs under this name."""
    return bool(re.fullmatch(r"In|Out|exit|quit|get_ipython|open|_i*\d*|_[iod]h", name))


def _is_own(kind: type) -> bool:
    """Whether the user wrote this class."""
    file = getattr(sys.modules.get(str(kind.__module__)), "__file__", None)
    return is_local(file) if file else str(kind.__module__).startswith("__")


def _is_local_function(function: Any) -> bool:
    return isinstance(function, FunctionType) and is_local(function.__code__.co_filename)


def _is_slot(member: Any) -> bool:
    """Whether this member only gives access to a field, as in a named tuple."""
    return type(member).__name__ in ("_tuplegetter", "member_descriptor", "getset_descriptor")


def _is_written(member: Any) -> bool:
    """Whether a special method was written out, and not generated as a dataclass's are."""
    if not isinstance(member, FunctionType) or member.__code__.co_name == "__annotate__":
        return False
    return bool(text_of(inspect.unwrap(member).__code__.co_filename))
