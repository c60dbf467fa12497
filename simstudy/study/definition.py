"""The definition of a study: its settings, and the decorators that add functions to it."""

import inspect
import linecache
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.study.errors import StudyError, suggest
from simstudy.study.levels import as_level, plain
from simstudy.study.names import NOT_FOR_METRICS
from simstudy.study.roles import Options, Role, whole_number
lazy from simstudy.study.estimator import as_method, check_parameters

Function = Callable[..., Any]


class Definition:
    """All that a study file says. `simstudy.Study` adds the means to run it."""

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
        labels: Mapping[str, str] | None = None,
        default_figures: bool = False,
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
        if not isinstance(labels or {}, Mapping):
            raise StudyError(f"labels must be a dict, such as {{'n': 'Size'}}, not {labels!r}")
        self.name, self.aim = name, aim
        self.seed = whole_number("seed", seed, least=0)
        self.replicates = whole_number("replicates", replicates, least=1)
        self.level, self.null, self.reference = float(level), _null(null), reference
        self.timeout, self.store_data = timeout and float(timeout), store_data
        self.labels = {str(name): str(label) for name, label in (labels or {}).items()}
        self.default_figures = bool(default_figures)
        self.roles: list[Role] = []
        file, _, names = _caller()
        in_file = Path(file).is_file() and "get_ipython" not in names
        self.file = Path(os.path.normpath(Path(file).absolute())) if in_file else None

    @property
    def folder(self) -> Path:
        """Where the study's file is; for a notebook, the working directory."""
        return self.file.parent if self.file else Path.cwd()

    def setup(
        self,
        function: Function | None = None,
        /,
        *,
        files: Sequence[str] = (),
        options: Options | None = None,
    ) -> Any:
        """Declare a function that runs once, and returns a dict for the others to draw on.

        It runs in the study file's folder, and its outputs are stored. If it takes factors of a
        generator, it runs once for each combination of their levels.

        Parameters
        ----------
        function : callable
            May take `rng`, generators' factors, and the outputs of other setups.
        files : sequence of str
            Short for `options=Options(files=...)`.
        options : Options, optional

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("regression")
        >>> @study.setup
        ... def design_matrix(rng, n):
        ...     return {"X": rng.normal(size=(n, 3))}
        """
        options = options or Options()
        if files and isinstance(options, Options):
            options = replace(options, files=[*options.files, *Options(files=files).files])
        return self._declare("setup", function, {"options": options})

    def generator(self, function: Function | None = None, /, **factors: Any) -> Any:
        """Declare a function that returns one data set, as a dict.

        Parameters
        ----------
        function : callable
            May take `rng`, `replicate`, its factors and the outputs of setups.
        **factors
            Lists of levels, fully crossed. Two keywords are no factors: `scenarios`, a list of
            dicts for a design that is not crossed, and `options`, an `Options`.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("centre")
        >>> @study.generator(n=[20, 100])
        ... def normal(rng, n):
        ...     return {"x": rng.normal(size=n), "truth": 0.0}
        """
        return self._declare("generator", function, factors)

    def step(self, function: Function | None = None, /, **factors: Any) -> Any:
        """Declare a function that runs between the generator and the methods that need it.

        It runs once for each data set and setting, for all the methods that take its outputs.
        Only those methods get its factors and its failures.

        Parameters
        ----------
        function : callable
            May take what a generator takes or returns, its own factors, and the outputs of
            other steps. Returns a dict.
        **factors
            As for `generator`.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("bootstrap")
        >>> @study.step(size=[200, 1000])
        ... def resample(rng, x, size):
        ...     return {"resamples": rng.choice(x, (size, len(x)))}
        """
        return self._declare("step", function, factors)

    def method(self, function: Function | None = None, /, **factors: Any) -> Any:
        """Declare a function that analyses one data set.

        Parameters
        ----------
        function : callable
            May take what generators and steps take or return, `start` and its own factors.
            Returns a dict, or a data frame with a row for each estimand.
        **factors
            As for `generator`.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("centre")
        >>> @study.method
        ... def mean(x):
        ...     return {"estimate": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5}
        """
        return self._declare("method", function, factors)

    def estimator(self, name: str, estimator: Any, /, **factors: Any) -> None:
        """Declare a scikit-learn estimator as a method.

        It is fitted to the generator's `X` and `y`. Metrics receive it as `model`, and its
        predictions for `X_test`, if there is one, as `prediction`.

        Parameters
        ----------
        name : str
            The method's name.
        estimator : estimator object
            Each run fits a fresh copy.
        **factors
            Levels for its parameters, as for `generator`.

        Returns
        -------
        None

        Examples
        --------
        >>> from sklearn.linear_model import Ridge
        >>> from simstudy import Study
        >>> Study("benchmark").estimator("ridge", Ridge(), alpha=[0.1, 1, 10])
        """
        self._declare("method", as_method(name, estimator), factors)
        check_parameters(self.roles[-1], estimator)

    def metric(self, function: Function | None = None, /, *, options: Options | None = None) -> Any:
        """Declare a function that scores one run. The summary gives its mean.

        Parameters
        ----------
        function : callable
            May take what a method takes or returns. Returns a number, or a dict of numbers.
        options : Options, optional

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("centre")
        >>> @study.metric
        ... def abs_error(estimate, truth):
        ...     return abs(estimate - truth)
        """
        return self._declare("metric", function, {"options": options})

    def measure(self, function: Function) -> Any:
        """Declare a function of all a cell's runs. Resampling gives its Monte Carlo error.

        Parameters
        ----------
        function : callable
            Takes columns of the table of runs by name, each as an array. Returns a number, or a
            dict of numbers.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> import numpy as np
        >>> from simstudy import Study
        >>> study = Study("centre")
        >>> @study.measure
        ... def upper_quartile(estimate, truth):
        ...     return np.quantile(estimate - truth, 0.75)
        """
        return self._declare("measure", function)

    def exclude(self, function: Function) -> Any:
        """Declare a rule that leaves runs out of the summary. They stay in the table of runs.

        Parameters
        ----------
        function : callable
            Takes one run's stored values by name, and returns True to leave the run out. It is
            not called for a run that lacks one of them.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("logistic")
        >>> @study.exclude
        ... def separated(se):
        ...     return se > 10
        """
        return self._declare("exclusion", function)

    def figure(self, function: Function) -> Any:
        """Declare a function that draws a figure or makes a table for the report.

        Parameters
        ----------
        function : callable
            May take the frames `runs`, `summary` and `estimates`. Returns a matplotlib figure or
            axes, a seaborn grid, or a data frame. Its docstring is the caption.

        Returns
        -------
        callable
            The function, unchanged.

        Examples
        --------
        >>> from simstudy import Study, report
        >>> study = Study("centre")
        >>> @study.figure
        ... def spread(runs):
        ...     return report.boxplot(runs, "method", "estimate")
        """
        return self._declare("figure", function)

    def remove(self, name: str) -> None:
        """Take a function out of the study. Its stored runs are kept, in case it returns.

        Parameters
        ----------
        name : str
            The name of a method, or of any other function of the study.

        Returns
        -------
        None

        Examples
        --------
        >>> from simstudy import Study
        >>> study = Study("centre")
        >>> @study.method
        ... def first(x):
        ...     return {"estimate": x[0]}
        >>> study.remove("first")
        """
        names = {role.name for role in self.roles}
        if name not in names:
            raise StudyError(f"The study has no function {name!r}. {suggest(str(name), names)}")
        self.roles = [role for role in self.roles if role.name != name]

    def all(self, *kinds: str) -> list[Role]:
        """The functions of these kinds, in the order declared."""
        return [role for role in self.roles if role.kind in kinds]

    def outline(self) -> Definition:
        """A copy without the user's code, for a process that must not load any."""
        outline = Definition.__new__(Definition)
        vars(outline).update(vars(self), roles=[r.outline() for r in self.roles])
        if isinstance(self.reference, Mapping):
            outline.reference = {n: plain(as_level(v)) for n, v in self.reference.items()}
        return outline

    def _declare(
        self, kind: str, function: Function | None, factors: dict[str, Any] | None = None
    ) -> Any:
        file, line, _ = _caller()

        def register(function: Function) -> Function:
            name = getattr(function, "__name__", "")
            if not callable(function) or name in ("", "<lambda>"):
                raise StudyError(
                    f"{file}, line {line}: a {kind} must be a function with a name, not "
                    f"{function!r}. Use def, and give factors as keywords."
                )
            role = Role(kind, name, function, file, _def_line(function, file, line))
            if factors is not None:
                crossed = dict(factors)
                role.options = crossed.pop("options", None) or Options()
                scenarios = crossed.pop("scenarios", None)
                role.cross(crossed, scenarios)
            self._add(role)
            return function

        return register if function is None else register(function)

    def _add(self, role: Role) -> None:
        if role.kind in ("metric", "measure") and role.name in NOT_FOR_METRICS:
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
    except TypeError, ValueError:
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
