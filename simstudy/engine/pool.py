"""A few workers that have all loaded the same study, and a way to keep them busy."""

import copy
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any, Self

from simstudy.engine.calling.noticed import Noticed
from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.process import WorkerProcess
from simstudy.engine.worker import Stopped, Worker
from simstudy.study.errors import StudyError

GRACE = 1.5  # Seconds in which an interrupted worker can hand over its finished runs.
TICK = 0.2
HIRE_AFTER = 0.35


class Pool:
    """Use as a context manager. At most `jobs` workers compute at once.

    expected: what every worker must load. By default, whatever the first one does.
    started: processes that were started ahead, for the first workers.
    more_memory_to_come: as for `Worker`.
    """

    def __init__(
        self,
        origin: Origin,
        jobs: int = 1,
        expected: Loaded | None = None,
        started: Iterable[WorkerProcess] = (),
        more_memory_to_come: bool = False,
    ) -> None:
        self.origin, self.jobs, self.expected = origin, jobs, expected
        self.more_memory_to_come = more_memory_to_come
        self._noticed, self._hearing = Noticed(), threading.Lock()
        self._workers: dict[int, Worker] = {}
        self._idle: deque[Worker] = deque()
        self._stopped = False
        for number, process in enumerate(started):
            self._add(number, process).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.kill()
        for worker in self._workers.values():
            worker.close()

    def __getitem__(self, number: int) -> Worker:
        """A worker. Its process starts with its first request."""
        return self._workers.get(number) or self._add(number, None)

    @contextmanager
    def lend(self, jobs: int) -> Iterator[Pool]:
        """A pool for one of several tasks that go on at once, with workers that are idle here."""
        self._idle.extend(self._workers.values())
        self._workers = {}
        lent = copy.copy(self)
        lent.jobs, lent._workers = jobs, {}
        try:
            yield lent
        except BaseException:
            lent.__exit__()  # They may be in the middle of an answer.
            raise
        finally:
            self._idle.extend(w for w in lent._workers.values() if not w.is_stopping)

    def stop(self) -> None:
        """Have the workers hand over what they have finished, and end them. Any thread may."""
        self._stopped = True
        self._wind_down(list(self._workers.values()), lambda: sleep(GRACE))

    def loaded(self) -> Loaded:
        """What the workers load."""
        return self.expected or self[0].loaded()

    def other_than(self, worker: Worker) -> Worker:
        """The next worker in turn, of at least two."""
        number = next(n for n, each in self._workers.items() if each is worker)
        return self[(number + 1) % max(2, len(self._workers))]

    def noticed(self) -> Noticed:
        """What the study's functions have read and written so far, in all the workers."""
        with self._hearing:
            (so_far := Noticed()).add(self._noticed)
        return so_far

    def start(self, count: int) -> None:
        """Have so many workers load the study, without waiting for them."""
        for number in range(count):
            self[number].start()

    def each[Item, Result](
        self,
        work: Callable[[Worker, Item], Result],
        items: Iterable[Item],
        tick: Callable[[], object] = lambda: None,
    ) -> list[Result]:
        """Do the work on each item, with whichever worker is free. `tick` is called meanwhile.

        After an error or an interruption, the workers hand over what they have, and are ended.
        """
        queue = deque(enumerate(items))
        results: list[Any] = [None] * len(queue)

        def drain(worker: Worker) -> None:
            while queue:
                if not worker.has_loaded(wait=0.02):
                    continue
                try:
                    place, item = queue.popleft()
                except IndexError:
                    return
                results[place] = work(worker, item)

        most, began = min(self.jobs, len(queue)), monotonic()
        futures: list[Future[None]] = []
        with ThreadPoolExecutor(max(1, most)) as threads:
            try:
                while True:
                    # Work that is over in a moment is not worth starting more processes for.
                    hired = most if monotonic() - began > HIRE_AFTER else max(2, len(self._workers))
                    for number in range(len(futures), min(most, hired)) if queue else ():
                        futures.append(threads.submit(drain, self[number]))
                    found = wait(futures, TICK, FIRST_EXCEPTION)
                    for future in found.done:
                        future.result()
                    if not found.not_done:
                        break
                    tick()
            except BaseException:
                self._wind_down(list(self._workers.values()), lambda: wait(futures, GRACE))
                raise
        return results

    def _wind_down(self, workers: list[Worker], grace: Callable[[], object]) -> None:
        try:
            for worker in workers:
                worker.finish_up()
            grace()
        finally:
            for worker in workers:
                worker.kill()

    def _add(self, number: int, process: WorkerProcess | None) -> Worker:
        if self._stopped:
            raise Stopped
        with suppress(IndexError):
            self._workers[number] = self._idle.popleft()
            return self._workers[number]
        quiet = bool(self._workers or self.expected)
        self._workers[number] = worker = Worker(self.origin, self._approve, quiet, process)
        worker.more_memory_to_come, worker.hear = self.more_memory_to_come, self._hear
        return worker

    def _hear(self, noticed: Noticed) -> None:
        with self._hearing:
            self._noticed.add(noticed)

    def _approve(self, loaded: Loaded) -> None:
        """The first load is the study. Later ones get its text, and must arrive at the same."""
        if self.expected is None:
            self.expected, self.origin.texts = loaded, loaded.texts
        elif what := self.expected.difference(loaded):
            place = loaded.study.file or loaded.study.name
            if any(self.expected.texts.get(name, t) != t for name, t in loaded.texts.items()):
                raise StudyError(f"{place} was edited as it was loaded. Run the command again.")
            raise StudyError(
                f"{place}: {what} differs from one load of the file to the next, so the numbers "
                "could not be repeated. If it is drawn at random, draw it from `rng` in a setup "
                "function. If it is a time or a temporary name, make it inside the function that "
                "needs it. If a data file or a package has just changed, run the command again."
            )


@contextmanager
def interruptible() -> Iterator[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, so that finished runs are stored before the end."""
    ours = threading.current_thread() is threading.main_thread()
    usual = [s for s in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(s) == signal.SIG_DFL]
    for number in usual if ours else ():
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except Stopped:
        raise KeyboardInterrupt from None
    finally:
        for number in usual if ours else ():
            signal.signal(number, signal.SIG_DFL)
