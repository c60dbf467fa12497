"""The settings of well-known libraries that decide numbers, as this process has them now."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Values = dict[str, Any]


class Library(NamedTuple):
    """The usual values of its settings, and how to read and set them, given its module."""

    usual: Values
    read: Callable[[Any], Mapping[str, Any]]
    set: Callable[[Any, str, Any], object]


LIBRARIES = {
    "numpy": Library(
        dict.fromkeys(["divide", "over", "under", "invalid"], False),
        lambda numpy: {name: how == "raise" for name, how in numpy.geterr().items()},
        lambda numpy, name, _: numpy.seterr(**{name: "raise"}),
    ),
    "sklearn": Library(
        {"transform_output": "default", "assume_finite": False, "enable_metadata_routing": False},
        lambda sklearn: sklearn.get_config(),
        lambda sklearn, name, value: sklearn.set_config(**{name: value}),
    ),
    "decimal": Library(
        {"prec": 28, "rounding": "ROUND_HALF_EVEN"},
        lambda decimal: {n: getattr(decimal.getcontext(), n) for n in ("prec", "rounding")},
        lambda decimal, name, value: setattr(decimal.getcontext(), name, value),
    ),
    "mpmath": Library(
        {"prec": 53},
        lambda mpmath: {"prec": mpmath.mp.prec},
        lambda mpmath, name, value: setattr(mpmath.mp, name, value),
    ),
    "jax": Library(
        {
            "jax_enable_x64": False,
            "jax_debug_nans": False,
            "jax_default_matmul_precision": None,
            "jax_default_prng_impl": "threefry2x32",
        },
        lambda jax: jax.config.values,
        lambda jax, name, value: jax.config.update(name, value),
    ),
    "torch": Library(
        {"dtype": "float32"},
        lambda torch: {"dtype": str(torch.get_default_dtype()).removeprefix("torch.")},
        lambda torch, _, value: torch.set_default_dtype(getattr(torch, value)),
    ),
}


def unusual_settings() -> dict[str, Values]:
    """Those that differ from the usual, by library."""
    found: dict[str, Values] = {}
    for name in sorted(LIBRARIES.keys() & sys.modules.keys()):
        now = LIBRARIES[name].read(sys.modules[name])
        for setting, usual in LIBRARIES[name].usual.items():
            if now.get(setting, usual) != usual:
                found.setdefault(name, {})[setting] = now[setting]
    return found


def apply(settings: Mapping[str, Values]) -> None:
    """Make in this process the settings that `unusual_settings` found in another."""
    for name, values in settings.items():
        for setting, value in values.items():
            LIBRARIES[name].set(importlib.import_module(name), setting, value)
