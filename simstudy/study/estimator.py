"""A scikit-learn estimator as a method."""

from collections.abc import Callable
from typing import Any

from simstudy.study.errors import suggest
from simstudy.study.roles import Role


def as_method(name: str, estimator: Any) -> Callable[..., dict[str, Any]]:
    """A method that fits a fresh copy of the estimator, seeded from the run's stream."""

    def method(rng: Any, X: Any, y: Any, X_test: Any = None, **levels: Any) -> dict[str, Any]:
        from sklearn.base import clone  # Not `lazy`: this function must pickle, with its globals.

        model = clone(estimator).set_params(**levels)
        for parameter, value in sorted(model.get_params().items()):
            if parameter.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{parameter: int(rng.integers(2**32))})
        model.fit(X, y)
        return {"model": model} | ({} if X_test is None else {"prediction": model.predict(X_test)})

    method.__name__ = name
    method.__doc__ = repr(estimator)
    method.estimator = estimator  # type: ignore[attr-defined]
    return method


def is_estimator(role: Role) -> bool:
    """Whether `as_method` made this role's function."""
    return hasattr(role.function, "estimator")


def check_parameters(role: Role, estimator: Any) -> None:
    """Raise unless this is an estimator, and every factor is one of its parameters."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise role.mistake(f"needs an estimator object, such as Ridge(), not {estimator!r}.")
    known = estimator.get_params()
    for name in role.factors:
        if name not in known:
            raise role.mistake(f"has no parameter {name!r}. {suggest(name, known)}")
