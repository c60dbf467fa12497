"""Keeping finished runs, in few files and with little to lose at any moment."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from simstudy.engine import description
from simstudy.engine.calling.noticed import Noticed
from simstudy.engine.plan import Plan
from simstudy.keys import settings
from simstudy.store import writing
from simstudy.store.chunks import Chunk
from simstudy.store.pieces import Piece

CHUNK_RUNS = 500_000
CHUNK_BYTES = 64 << 20
SAVE_SECONDS = 12.0


class Keeper:
    """Collects pieces from any thread. Use as a context manager: it saves however the work ends.

    Every few seconds it writes all that it holds as a chunk, in place of the one that it wrote
    before. Once that is large enough, it starts another.
    """

    def __init__(self, plan: Plan, noticed: Callable[[], Noticed]) -> None:
        self.plan, self.design, self.noticed = plan, plan.design, noticed
        self.chunks: list[Chunk] = []
        self.finished = 0
        self._held: list[Piece] = []
        self._runs = self._bytes = self._saved = 0
        self._growing: Chunk | None = None
        self._closed, self._lock = threading.Event(), threading.RLock()
        self._trouble: OSError | None = None
        self._steps = {step.key: step for arm in self.design.arms for step in arm.steps}

    def __enter__(self) -> Self:
        threading.Thread(target=self._save_now_and_then, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.save()

    def add(self, piece: Piece) -> None:
        """Take a piece."""
        if self._trouble:
            raise self._trouble
        with self._lock:
            self._held.append(replace(piece, failures={}, trace={}))
            self.finished += piece.task.size
            self._runs, self._bytes = self._runs + piece.size, self._bytes + piece.nbytes + 2000
            if self._runs >= CHUNK_RUNS or self._bytes >= CHUNK_BYTES:
                self.save()
                self._held, self._growing = [], None
                self._runs = self._bytes = self._saved = 0

    def discard(self) -> None:
        """Keep nothing after all, since the runs have turned out to be worthless."""
        with self._lock:
            for chunk in self.chunks:
                chunk.path.unlink(missing_ok=True)
            self._held, self._saved, self._growing, self.chunks = [], 0, None, []

    def _save_now_and_then(self) -> None:
        while not self._closed.wait(SAVE_SECONDS):
            try:
                self.save()
            except OSError as error:
                self._trouble = error
                return

    def save(self) -> None:
        """Write what is held, if any of it is new."""
        with self._lock:
            if len(self._held) == self._saved:
                return
            chunk = writing.write(self.design.results, self._held, self._keys, self._record())
            if self._growing:
                self.chunks.remove(self._growing)
                self._growing.path.unlink(missing_ok=True)
            self.chunks.append(chunk)
            self._growing, self._saved = chunk, len(self._held)

    def _record(self) -> dict[str, Any]:
        design, noticed = self.design, self.noticed()
        by_path = {chunk.path: chunk for chunk in self.plan.chunks}
        # Runs that were only scored anew, or that used a kept step, rest on what was read then.
        built_on = {id(piece.origin): piece.origin for piece in self._held if piece.origin}
        blocks = [*built_on.values(), *(s.block for kept in self.plan.kept.values() for s in kept)]
        carried = {(b.path, f) for b in blocks for f in b.functions}
        carried |= {(b.path, f"metric {name!r}") for b in blocks for name in b.metrics}
        for path, function in carried:
            noticed.add(Noticed({function: self.plan.inputs(by_path[path], function)}))
        read = {function: noticed.of([function]) for function in design.keys}
        return description.record(design) | {
            "machine": design.machine,
            "host": os.uname().nodename,
            "timeout": design.study.timeout,
            "text": design.description["text"],
            "solving": bool(design.added),
            "keys": design.keys,
            "read": {function: states for function, states in read.items() if states},
            "written": sorted(noticed.written),
        }

    def _keys(self, pieces: list[Piece], arms: list[int]) -> dict[str, Any]:
        design, scenario = self.design, pieces[0].task.scenario
        step = self._steps.get(pieces[0].family)
        chosen = [step] if step else [design.arms[arm] for arm in arms]
        names = (
            frozenset().union(*(piece.names for piece in pieces)) - design.setups[scenario].keys()
        )
        metrics = [] if step else design.metrics_for(scenario, names)
        return {
            "scenario": design.scenarios[scenario].key,
            "arms": [setting.key for setting in chosen],
            "functions": [
                str(role) for role in (design.scenarios[scenario].role, *chosen[0].roles)
            ],
            "setups": settings.setups_key(design.setups[scenario], chosen[0].roles),
            "names": sorted(names),
            "metrics": {m.name: settings.metric_key(design, scenario, m) for m in metrics},
        }
