"""Random streams, each a hash of the study's seed and a run's coordinates."""

import hashlib
import json
import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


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


def global_state() -> tuple[Any, ...]:
    """Something that changes whenever `np.random` or `random` is drawn from."""
    return pickle.dumps(np.random.get_state(legacy=False)), random.getstate()


@contextmanager
def globals_seeded(words: np.ndarray) -> Iterator[None]:
    """Seed the global generators for a while, then give the caller's state back."""
    numpys, pythons = np.random.get_state(), random.getstate()
    seed_globals(words)
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
