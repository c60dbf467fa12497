"""The seed of a model whose user gave none."""

import numpy as np

from simstudy.process import IN_RUN


def default_seed() -> int:
    """0, so that a fit repeats; but in a study's run a draw from its stream, so that runs differ.

    The engine seeds NumPy's global generator for each run.
    """
    return int(np.random.randint(2**31)) if IN_RUN.get() else 0
