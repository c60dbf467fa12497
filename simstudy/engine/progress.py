"""A progress bar of runs."""

import sys
from time import monotonic
from typing import Any, Self

lazy from tqdm import tqdm


class Progress:
    """It appears at the first `show` after `delay` seconds, so a quick study never imports tqdm."""

    def __init__(self, name: str, total: int, delay: float = 0.0) -> None:
        self.name, self.total = name, total
        self._began, self._delay = monotonic(), delay
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show(self, done: int, remark: str = "") -> None:
        """Show how many runs are done in all."""
        if self._bar is None:
            if monotonic() - self._began < self._delay:
                return
            self._bar = tqdm(
                desc=self.name,
                total=self.total,
                unit="run",
                unit_scale=self.total >= 100_000,
                smoothing=0,
                miniters=0,
                mininterval=0.2 if sys.stderr.isatty() else 30,
                initial=done,
            )
        self._bar.set_postfix_str(remark, refresh=False)
        self._bar.update(max(0, done - self._bar.n))

    def close(self) -> None:
        """Leave the bar as it stands, without its remark."""
        if self._bar is not None:
            self._bar.set_postfix_str("", refresh=False)
            self._bar.close()
