"""From a user's table, response and case weights to the arrays that a model fits."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from simstudy.models.columns import (
    Levels,
    as_numbers,
    holds_levels,
    listing,
    refuse,
    refuse_missing,
)
from simstudy.models.dates import TEMPORAL


class Table:
    """The columns that a model was trained on, and how each becomes numbers."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.empty:
            raise ValueError(f"The table is empty: its shape is {frame.shape}.")
        _refuse_repeated(frame.columns)
        self.columns = {
            name: Levels(column) if holds_levels(column) else None for name, column in frame.items()
        }
        self.names: list[str] = []
        for name, levels in self.columns.items():
            self.names += levels.names if levels else [str(name)]
        if not self.names:
            raise ValueError("There is nothing to predict from: every column has just one level.")

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """Match the columns by name, and ignore any others."""
        if missing := [name for name in self.columns if name not in frame.columns]:
            raise ValueError(f"The table lacks columns used in training: {listing(missing)}.")
        _refuse_repeated(frame.columns[frame.columns.isin(list(self.columns))])
        parts = [
            levels.encode(frame[name]).T if levels else as_numbers(frame[name])
            for name, levels in self.columns.items()
        ]
        return np.vstack(parts).T


def learn_inputs(model: BaseEstimator, X: Any) -> np.ndarray:
    """Encode the training inputs, and record their columns on the model."""
    for name in [name for name in vars(model) if name.endswith("_")]:
        delattr(model, name)  # should this fit fail, the last one must not meet the new columns
    X = _to_pandas(X)
    if isinstance(X, pd.Series) or _holds_text_or_dates(X):
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        model.table_ = Table(X)
        model.input_names_ = model.table_.names
        validate_data(model, X.iloc[:0].rename(columns=str), skip_check_array=True)
        return model.table_.encode(X)
    X = _read_array(model, X, reset=True)
    refuse_bad_cells(X)
    model.table_ = None
    model.input_names_ = [f"x{j}" for j in range(X.shape[1])]
    return X


def read_inputs(model: BaseEstimator, X: Any) -> np.ndarray:
    """Encode new inputs as the training inputs were."""
    X = encode_inputs(model, X)
    refuse_bad_cells(X)
    return X


def refuse_bad_cells(X: np.ndarray) -> None:
    if not np.isfinite([X.min(initial=0), X.max(initial=0)]).all():
        for _, column in pd.DataFrame(X).items():
            as_numbers(column)


def encode_inputs(model: BaseEstimator, X: Any) -> np.ndarray:
    """As `read_inputs`, but an array's missing and infinite cells are left to the caller."""
    check_is_fitted(model)
    X, table = _to_pandas(X), model.table_
    if table is None:
        return _read_array(model, X, reset=False)
    if isinstance(X, pd.Series):
        X = X.to_frame(*table.columns) if _is_the_column(X, table) else X.to_frame().T
    elif not isinstance(X, pd.DataFrame):
        cells = check_array(X, dtype=None, ensure_all_finite=False)
        if cells.shape[1] != len(table.columns):
            raise ValueError(
                f"X has {cells.shape[1]} features, but {type(model).__name__} is expecting "
                f"{len(table.columns)} features as input: {listing(list(table.columns))}."
            )
        X = pd.DataFrame(cells, columns=list(table.columns))
    return table.encode(X)


def read_response(y: Any, rows: int) -> np.ndarray:
    """A numeric response: a vector, or a matrix with a column an output."""
    if not isinstance(y, pd.Series | pd.DataFrame):
        y = np.asarray(_required(y))
    _match_rows(y, rows, "y")
    if isinstance(y, np.ndarray) and y.dtype.kind in "biuf" and np.isfinite(y).all():
        return y.astype(float, copy=False)
    columns = pd.DataFrame(_named(y, "y") if y.ndim == 1 else y)
    advice = "Correct those cells or, if the values are classes, use NetClassifier."
    numbers = [as_numbers(column, advice) for _, column in columns.items()]
    return np.column_stack(numbers).reshape(y.shape)


def read_labels(y: Any, rows: int) -> np.ndarray:
    """Class labels, of the type that the user gave."""
    if not isinstance(y, pd.Series):
        y = column_or_1d(
            np.asarray(_required(y), object if isinstance(y, list) else None), warn=True
        )
    _match_rows(y, rows, "y")
    column = _named(y, "y")
    refuse_missing(column)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind == "O":
        column = column.astype(object).infer_objects()
    if column.dtype.kind == "f":
        as_numbers(column)
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        words = column.map(lambda label: isinstance(label, str)).to_numpy()
        odd = words if 2 * words.sum() <= rows else ~words
        refuse(column, odd, "mixes text and numbers", "Give all labels one type.")
    labels = column.to_numpy()
    if not declared:
        check_classification_targets(labels)
    return labels


def read_case_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    if not isinstance(sample_weight, pd.Series):
        sample_weight = np.asarray(sample_weight)
    if sample_weight.shape != (rows,):
        raise ValueError(f"sample_weight has shape {sample_weight.shape}, but X has {rows} rows.")
    column = _named(sample_weight, "sample_weight")
    weights = as_numbers(column)
    refuse(column, weights < 0, "is negative", "A case weight counts repeats of its row.")
    if not weights.any():
        raise ValueError("Every case weight is zero: there is nothing to fit.")
    return weights


def _read_array(model: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    if isinstance(X, pd.DataFrame) or _holds_text_or_dates(X):
        X = np.column_stack([as_numbers(column) for _, column in pd.DataFrame(X).items()])
    ready = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return validate_data(
        model, X, reset=reset, skip_check_array=ready, dtype=np.float64, ensure_all_finite=False
    )


def _to_pandas(X: Any) -> Any:
    """A dict of columns or of cells, or another library's table, as a frame."""
    if type(X) is dict:  # not a subclass, as SciPy's sparse DOK arrays are
        return pd.DataFrame(X, index=None if any(map(np.ndim, X.values())) else [0])
    return X.to_pandas() if hasattr(type(X), "to_pandas") else X


def _holds_text_or_dates(X: Any) -> bool:
    if not isinstance(X, list | np.ndarray):
        return False
    cells = np.asarray(X)
    return (
        cells.ndim == 2
        and cells.dtype.kind in "OUmM"
        and any(cell is None or isinstance(cell, (str, *TEMPORAL)) for cell in cells.flat)
    )


def _is_the_column(series: pd.Series, table: Table) -> bool:
    """A Series is a row, unless the table has one column and the Series is not indexed by it."""
    return len(table.columns) == 1 and next(iter(table.columns)) not in series.index


def _named(values: Any, default: str) -> pd.Series:
    column = pd.Series(values)
    return column.rename(default) if column.name is None else column


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    return y


def _match_rows(values: Any, rows: int, name: str) -> None:
    if values.shape[:1] != (rows,) or values.ndim > 2 or not values.size:
        raise ValueError(f"X has {rows} rows, but {name} has shape {values.shape}.")


def _refuse_repeated(names: pd.Index) -> None:
    if names.has_duplicates:
        repeated = names[names.duplicated()].unique()
        raise ValueError(f"The table has more than one column called {listing(repeated)}.")
