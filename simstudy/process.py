"""Settings for a process that is simstudy's own: a command or a job."""

import atexit
import gc
from contextvars import ContextVar

# True while a study's function runs. NumPy's global generator is then that run's own stream.
IN_RUN = ContextVar("IN_RUN", default=False)


def collect_garbage_rarely() -> None:
    """Imports and figures make millions of lasting objects. Searching them takes up to a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
