"""Settings for a process that is simstudy's own: a command or a job."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Imports and figures make millions of lasting objects. Searching them takes up to a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
