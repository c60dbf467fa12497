"""Random streams, each a hash of the study's seed and a run's coordinates."""

import gc
import hashlib
import json
import os
import pickle
import random
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

GLOBALS = {"np.random": np.random.mtrand._rand, "random.": random.random.__self__}  # type: ignore[attr-defined]


def seeds(coordinates: tuple[Any, ...], replicates: range) -> np.ndarray:
    """256 bits for each replicate, as rows of four words.

    The coordinates key a counter-based generator and the replicate is its counter, so a row is
    the same in whatever range it is asked for.
    """
    key = np.frombuffer(hashlib.sha256(json.dumps(coordinates).encode()).digest(), "<u8")
    source = np.random.Philox(_Seed(key), counter=replicates.start)  # type: ignore[arg-type]
    return source.random_raw((len(replicates), 4))


class _Seed(ISpawnableSeedSequence):
    """Hands over bits that are already well mixed, at a fraction of SeedSequence's cost."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = words

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if dtype is np.uint64 and n_words <= 4:
            return self.words[:n_words]
        return self._sequence.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> list[Any]:
        return self._sequence.spawn(n_children)

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.words.tolist())


def generators(rows: np.ndarray) -> list[np.random.Generator]:
    """A fresh generator for each row of seeds."""
    return [np.random.Generator(np.random.PCG64(_Seed(words))) for words in rows]  # type: ignore[arg-type]


def seed_globals(words: np.ndarray) -> None:
    """Seed `np.random` and `random`, each differently."""
    np.random.seed(words[:2].copy().view(np.uint32))
    random.seed(words[2:].tobytes())


def is_global(value: object) -> bool:
    """Whether this is the generator behind `np.random` or `random`."""
    return any(value is stream for stream in GLOBALS.values())


def _state(stream: Any) -> Any:
    if isinstance(stream, random.Random):
        return stream.getstate()
    return pickle.dumps(getattr(stream, "bit_generator", None) or stream.get_state(legacy=False))


def drawn_from(streams: Collection[Any]) -> Callable[[], bool]:
    """A test of whether any of these generators has been used since now."""
    before = list(map(_state, streams))
    return lambda: list(map(_state, streams)) != before


def watch_globals() -> Callable[[], bool]:
    """`drawn_from` for the global generators, first put in a state that no reseeding can hit."""
    seed_globals(np.frombuffer(os.urandom(32), np.uint64))
    return drawn_from(GLOBALS.values())


def existing() -> list[Any]:
    """Every generator in this process, other than the global ones."""
    kinds = {np.random.Generator, np.random.RandomState, random.Random}
    return [item for item in gc.get_objects() if type(item) in kinds and not is_global(item)]
