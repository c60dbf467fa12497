"""A progress bar that quick fits never pay for."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from tqdm import tqdm

QUIET_SECONDS = 3.0


@contextmanager
def progress_bar(task: str, verbose: bool | None) -> Iterator[Callable[[float], None] | None]:
    """Yields a callback for the share done. With `verbose=None`, only slow work shows a bar."""
    if verbose is not None and not verbose:
        yield None
        return
    due = time.monotonic() + (0 if verbose else QUIET_SECONDS)
    with ExitStack() as stack:

        @cache
        def bar() -> tqdm:
            layout = "{l_bar}{bar}| {elapsed}"
            return stack.enter_context(tqdm(desc=task, total=1000, miniters=0, bar_format=layout))

        def show(share: float) -> None:
            if time.monotonic() >= due:
                bar().update(int(1000 * share) - bar().n)

        yield show
