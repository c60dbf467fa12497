"""joblib inside a study's functions. The processes that it starts cannot import the study."""

import sys
from collections.abc import Collection
from types import ModuleType

lazy import cloudpickle
lazy import joblib


def keep_here(imports: Collection[str]) -> None:
    """For runs: have joblib work in this process, which has the run's streams and hears reads."""
    if _may_use_joblib(imports):
        joblib.register_parallel_backend("loky", joblib.parallel.BACKENDS["sequential"])
        joblib.parallel_config("sequential")


def send_whole(imports: Collection[str], study: ModuleType | None) -> None:
    """For setups, which have the cores to themselves: send the study's functions by value."""
    if study and _may_use_joblib(imports):
        cloudpickle.register_pickle_by_value(study)


def _may_use_joblib(imports: Collection[str]) -> bool:
    return "joblib" in sys.modules or any(n.startswith(("joblib", "sklearn")) for n in imports)
