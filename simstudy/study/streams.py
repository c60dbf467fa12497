"""Random streams, each a hash of the study's seed and a run's coordinates."""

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


class RStream:
    """Stands for R's generator. R is seeded from `state`, which changes if R draws or reseeds."""

    state = os.urandom(32)


R_STREAM = RStream()
GLOBALS = {"np.random": np.random.random_sample.__self__, "random.": random.random.__self__}  # type: ignore[attr-defined]
GLOBALS["R"] = R_STREAM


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

    @property
    def n_children_spawned(self) -> int:
        return self._sequence.n_children_spawned

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.words.tolist())


def generator(words: np.ndarray) -> np.random.Generator:
    """A fresh generator for one row of seeds."""
    return np.random.Generator(np.random.PCG64(_Seed(words)))  # type: ignore[arg-type]


def generators(rows: np.ndarray) -> list[np.random.Generator]:
    """A fresh generator for each row of seeds."""
    return list(map(generator, rows))


def seed_globals(words: np.ndarray) -> None:
    """Seed `np.random`, `random` and R, each differently."""
    seed_r(words)
    np.random.seed(words[:2].copy().view(np.uint32))
    random.seed(words[2:].tobytes())


def seed_r(words: np.ndarray) -> None:
    """Seed R alone."""
    R_STREAM.state = words.tobytes()


def is_global(value: object) -> bool:
    """Whether this is the generator behind `np.random` or `random`."""
    return any(value is stream for stream in GLOBALS.values())


def is_stream(value: object) -> bool:
    """Whether this is a random generator that keeps a state from one draw to the next."""
    return type(value) in (np.random.Generator, np.random.RandomState, random.Random)


def state(stream: Any) -> Any:
    """A value that changes whenever the generator is drawn from, or spawns another."""
    if stream is R_STREAM:
        return stream.state
    if isinstance(stream, random.Random):
        return stream.getstate()
    if isinstance(stream, np.random.RandomState):
        return pickle.dumps(stream.get_state(legacy=False))
    spawned = getattr(stream.bit_generator.seed_seq, "n_children_spawned", 0)
    return pickle.dumps((stream.bit_generator.state, spawned))


def drawn_from(streams: Collection[Any]) -> Callable[[], bool]:
    """A test of whether any of these generators has been used since now."""
    before = list(map(state, streams))
    return lambda: list(map(state, streams)) != before
