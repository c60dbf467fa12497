"""The object that a study file fills in."""

import inspect
import linecache
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.study.errors import StudyError
from simstudy.study.names import NOT_FOR_METRICS
from simstudy.study.roles import Options, Role, whole_number

if TYPE_CHECKING:
    import pandas as pd

Function = Callable[..., Any]


class Study:
    """A simulation study: generators make data, methods analyse it, metrics score the results.

    Arguments are wired by name. A function may take `rng`, `replicate`, any factor that is set by
    then, and any output of the functions before it. The decorators return the function unchanged.

    name: names the folders under `results/` and `figures/`.
    level, null: the confidence level, and the value that tests are against (or one an estimand).
    reference: the method that the others are compared with: a name, or a dict with its levels.
    timeout: the seconds that one run may take.
    store_data: also write every data set to Parquet.
    """

    def __init__(
        self,
        name: str,
        *,
        seed: int = 1,
        replicates: int = 1000,
        aim: str = "",
        level: float = 0.95,
        null: float | Mapping[str, float] = 0,
        reference: str | Mapping[str, Any] | None = None,
        timeout: float | None = None,
        store_data: bool = False,
    ) -> None:
        if not isinstance(name, str) or not re.fullmatch(
            r"\w([^/\\\x00-\x1f]{0,98}[^/\\\s])?", name
        ):
            raise StudyError(
                f"The study's name {name!r} cannot name a folder: "
                "begin with a letter or digit, and use no slash."
            )
        if not (_is_number(level) and 0 < level < 1):
            raise StudyError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
        if timeout is not None and not (_is_number(timeout) and timeout > 0):
            raise StudyError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.name, self.aim = name, aim
        self.seed = whole_number("seed", seed, least=0)
        self.replicates = whole_number("replicates", replicates, least=1)
        self.level, self.null, self.reference = float(level), _null(null), reference
        self.timeout, self.store_data = timeout and float(timeout), store_data
        self.roles: list[Role] = []
        self.read: dict[str, str | None] = {}  # The data files that loading its file read.
        file = Path(_caller()[0])
        self.file = (
            file.absolute() if file.is_file() and "get_ipython" not in _caller()[2] else None
        )

    @property
    def folder(self) -> Path:
        """Where the study's file is; for a notebook, the working directory."""
        return self.file.parent if self.file else Path.cwd()

    def setup(self, function: Function | None = None, /, *, files: Iterable[str] = ()) -> Any:
        """Declare a function that runs once and returns a dict for the others to draw on.

        It runs in the study file's folder, and again whenever one of its `files` changes.
        """
        names = [files] if isinstance(files, str | Path) else files
        return self._declare("setup", function, files=tuple(map(str, names)))

    def generator(self, function: Function | None = None, /, **factors: Any) -> Any:
        """Declare a function that returns one data set, as a dict.

        Keywords are factors, fully crossed, except for `scenarios` and `options`.
        """
        return self._declare("generator", function, factors)

    def method(self, function: Function | None = None, /, **factors: Any) -> Any:
        """Declare a function that analyses one data set and returns a dict.

        Keywords are factors, fully crossed, except for `scenarios` and `options`.
        """
        return self._declare("method", function, factors)

    def estimator(self, name: str, estimator: Any, /, **factors: Any) -> None:
        """Declare a scikit-learn estimator as a method; factors set its parameters.

        It is fitted to the generator's `X` and `y`. Metrics receive it as `model`, and its
        predictions for `X_test`, if there is one, as `prediction`.
        """
        from simstudy.study.estimator import as_method, check_parameters

        self._declare("method", as_method(name, estimator), factors)
        check_parameters(self.roles[-1], estimator)

    def metric(self, function: Function | None = None, /, *, options: Options | None = None) -> Any:
        """Declare a function that scores one run, from the data and the method's outputs."""
        return self._declare("metric", function, {"options": options})

    def figure(self, function: Function) -> Any:
        """Declare a function of `runs`, `summary` or `estimates` that returns a figure."""
        return self._declare("figure", function)

    def run(
        self,
        *,
        replicates: int | None = None,
        seed: int | None = None,
        out: str | Path = ".",
        keep_going: bool = False,
    ) -> "pd.DataFrame":
        """Compute and store what is missing, without Snakemake, and return the table of runs."""
        from simstudy.study.design import Design
        from simstudy.study.steps import run_here

        return run_here(Design(self, Path(out), seed, replicates), keep_going)

    def all(self, kind: str) -> list[Role]:
        """The functions of one kind, in the order declared."""
        return [role for role in self.roles if role.kind == kind]

    def _declare(
        self,
        kind: str,
        function: Function | None,
        factors: dict[str, Any] | None = None,
        files: tuple[str, ...] = (),
    ) -> Any:
        file, line, _ = _caller()

        def register(function: Function) -> Function:
            name = getattr(function, "__name__", "")
            if not callable(function) or name in ("", "<lambda>"):
                raise StudyError(
                    f"{file}, line {line}: a {kind} must be a function with a name, not "
                    f"{function!r}. Use def, and give factors as keywords."
                )
            role = Role(kind, name, function, file, _def_line(function, file, line), files=files)
            if factors is not None:
                crossed = dict(factors)
                role.options = crossed.pop("options", None) or Options()
                scenarios = crossed.pop("scenarios", None)
                role.cross(crossed, scenarios)
            self._add(role)
            return function

        return register if function is None else register(function)

    def _add(self, role: Role) -> None:
        if role.kind == "metric" and role.name in NOT_FOR_METRICS:
            raise role.mistake("has a name that simstudy uses for a column.")
        for other in self.all(role.kind):
            if other.name != role.name:
                continue
            if self.file or (other.file == role.file and other.line != role.line):
                raise role.mistake(f"is declared twice; the first is on line {other.line}.")
            self.roles.remove(other)  # A notebook's cell was run again.
        self.roles.append(role)


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real)


def _null(given: Any) -> float | dict[str, float]:
    try:
        if hasattr(given, "items"):
            return {str(estimand): float(value) for estimand, value in given.items()}
        return float(given)
    except (TypeError, ValueError):
        raise StudyError(f"null must be a number, or a dict by estimand, not {given!r}") from None


def _caller() -> tuple[str, int, Mapping[str, Any]]:
    """The file, line and global names of the nearest code outside this module."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    assert frame
    return frame.f_code.co_filename, frame.f_lineno, frame.f_globals


def _def_line(function: Function, file: str, declared: int) -> int:
    """The line of the `def` under a decorator, else the line of the declaring call."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code and code.co_filename == file and code.co_firstlineno <= declared:
        for number, text in enumerate(linecache.getlines(file)[code.co_firstlineno - 1 :]):
            if text.lstrip().startswith("def "):
                return max(declared, code.co_firstlineno + number)
    return declared
