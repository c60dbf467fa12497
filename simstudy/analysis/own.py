"""A study's own measures: any function of a cell's runs."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.cells import phrase, require
from simstudy.analysis.grouped import GIVEN, Grouped
from simstudy.analysis.means import Measured, Stretches
from simstudy.analysis.outputs import STANDARD, Outputs
from simstudy.analysis.paired import ROUNDING_OF_SIZE, ROUNDING_OF_SPREAD, Pairing
from simstudy.analysis.resampling import resamples, standard_error
from simstudy.analysis.slabs import Slab

LIMITS = ("lower", "upper")


class CellRuns(NamedTuple):
    """The runs of a cell that have all of a measure's inputs, sorted by replicate."""

    columns: dict[str, np.ndarray]
    replicate: np.ndarray

    def only(self, chosen: np.ndarray) -> CellRuns:
        return CellRuns({k: v[chosen] for k, v in self.columns.items()}, self.replicate[chosen])


class Resampled(NamedTuple):
    """For each name that a function gives: its value on the runs, then on each resample."""

    values: dict[str, np.ndarray]
    sets: int


def columns_of(frame: pd.DataFrame) -> list[str]:
    """What an own measure may take from a frame: its columns, and the limits that follow."""
    found = [name.removeprefix(GIVEN) for name in frame.columns if isinstance(name, str)]
    derives = {"estimate", "se"} <= set(found) or set(LIMITS) & set(found)
    return [*found, *LIMITS] if derives else found


def inputs_of(name: str, function: Callable[..., Any], known: list[str]) -> list[str]:
    """The columns that a function takes. An argument with a default need not be a column."""
    inputs = [
        p.name
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        and (p.default is p.empty or p.name in known)
    ]
    if not inputs:
        raise ValueError(f"The measure {name!r} must take a column of the runs, by its name.")
    try:
        require(inputs, known, "column")
    except ValueError as error:
        raise ValueError(f"The measure {name!r} takes what the runs lack. {error}") from None
    return inputs


class OwnMeasure:
    """A function of a cell's runs, applied to every cell and to resamples of its data sets."""

    def __init__(
        self, name: str, function: Callable[..., Any], outputs: Outputs, seed: int
    ) -> None:
        self.name, self.function, self.outputs, self.seed = name, function, outputs, seed
        self.runs: Grouped = outputs.runs
        self.inputs = inputs_of(name, function, columns_of(self.runs.frame))
        self.gives = np.all([self._gives(column) for column in self.inputs], axis=0)
        self._cells = dict(self._split())
        self._resampled = {cell: self._resample(cell, runs) for cell, runs in self._cells.items()}
        self.names = list({key: 0 for r in self._resampled.values() for key in r.values}) or [name]

    def measured(self) -> dict[str, Measured]:
        """The measure, or one for each key of the dicts that it returns."""
        value, mcse, used = self._blank()
        for cell, (values, sets) in self._resampled.items():
            used[cell] = len(self._cells[cell].replicate)
            for name, series in values.items():
                value[name][cell], mcse[name][cell] = series[0], standard_error(series[1:], sets)
        return {n: self.runs.measured(value[n], mcse[n], used, self.gives) for n in self.names}

    def differences(self, pairing: Pairing) -> dict[str, Measured]:
        """The same less the reference's, both on the data sets that the two cells share."""
        value, mcse, used = self._blank()
        for cell, other in enumerate(pairing.reference.tolist()):
            if not pairing.shown[cell] or cell not in self._cells or other not in self._cells:
                continue
            (own, used[cell]), (versus, _) = self._shared(cell, other), self._shared(other, cell)
            for name in own.values.keys() & versus.values.keys():
                series = _less(own.values[name], versus.values[name])
                value[name][cell] = series[0]
                mcse[name][cell] = standard_error(series[1:], own.sets)
        return {n: pairing.measured(value[n], mcse[n], used, self.gives) for n in self.names}

    def _blank(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], np.ndarray]:
        cells = len(self.runs.cells)
        value, mcse = ({name: np.full(cells, np.nan) for name in self.names} for _ in range(2))
        return value, mcse, np.zeros(cells, np.int64)

    def _gives(self, column: str) -> np.ndarray:
        return self.outputs.given["interval"] if column in LIMITS else self.runs.gives(column)

    def _split(self) -> Iterator[tuple[int, CellRuns]]:
        for slab in self.runs.whole_cells():
            columns, usable = {}, self.runs.ok.take(slab.rows)
            for column in self.inputs:
                columns[column] = self._read(slab, column)
                usable &= pd.notna(columns[column])
            every = CellRuns(columns, self.runs.replicate.take(slab.rows))
            for cell, first, size in zip(*(part.tolist() for part in slab.cells), strict=True):
                chosen = first + np.flatnonzero(usable[first : first + size])
                if len(chosen):
                    yield cell, self._typed(every.only(chosen))

    def _read(self, slab: Slab, column: str) -> np.ndarray:
        if column in LIMITS:
            return self.outputs.interval(slab)[LIMITS.index(column)]
        if column in STANDARD or column not in self.runs.frame:
            return self.outputs.read(slab, column)
        return self.runs.frame[column].take(slab.rows).to_numpy()

    @staticmethod
    def _typed(runs: CellRuns) -> CellRuns:
        """Booleans and numbers that were objects, for the nulls among them, get their own type."""
        for name, values in runs.columns.items():
            if values.dtype == object:
                runs.columns[name] = pd.Series(values, dtype=object).infer_objects().to_numpy()
        return runs

    def _shared(self, cell: int, other: int) -> tuple[Resampled, int]:
        """A cell's measure on the data sets that the other has too, and how many runs those are."""
        own, others = self._cells[cell], self._cells[other].replicate
        if (
            np.array_equal(own.replicate, others)
            or (shared := np.isin(own.replicate, others)).all()
        ):
            return self._resampled[cell], len(own.replicate)
        if not shared.any():
            return Resampled({}, 0), 0
        return self._resample(None, own.only(shared)), int(shared.sum())

    def _resample(self, cell: int | None, runs: CellRuns) -> Resampled:
        """The function must work on a whole `cell`. On a part or a resample it may be undefined."""
        columns = {name: values.copy() for name, values in runs.columns.items()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = [self._try(columns) if cell is None else self._call(cell, columns)]
            results += map(self._try, resamples(runs.columns, runs.replicate, self.seed))
        values = {name: np.array([r.get(name, np.nan) for r in results]) for name in results[0]}
        return Resampled(values, len(Stretches.of(runs.replicate).first))

    def _call(self, cell: int, columns: dict[str, np.ndarray]) -> dict[str, float]:
        try:
            return self._named(self.function(**columns))
        except Exception as error:
            levels = phrase({name: self.runs.cells[name].iloc[cell] for name in self.runs.cells})
            where = f" on the runs of {levels}" if levels else ""
            raise ValueError(
                f"The measure {self.name!r} failed{where}: {type(error).__name__}: {error}"
            ) from error

    def _try(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        try:
            return self._named(self.function(**columns))
        except Exception:
            return {}

    def _named(self, result: Any) -> dict[str, float]:
        if isinstance(result, Mapping):
            return {f"{self.name}[{key}]": _number(value) for key, value in result.items()}
        return {self.name: _number(result)}


def _number(value: Any) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, Real | np.bool_):
        kind = type(value).__name__
        raise TypeError(f"it must return a number or a dict of numbers, but returned {kind}")
    return float(value)


def _less(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """One series less another; all 0 if they differ only by rounding."""
    difference = own - other
    rounding = ROUNDING_OF_SIZE * abs(own) + ROUNDING_OF_SPREAD * np.fmin(abs(own), np.std(own))
    real = (abs(difference) > rounding) | np.isinf(difference)
    return difference if real.any() else 0 * difference
