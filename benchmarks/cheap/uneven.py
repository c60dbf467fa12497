"""A large grid in which one cell in fifty costs a hundred times as much as the others."""

import os

from simstudy import Study

study = Study("uneven", replicates=100)


@study.generator(cell=range(int(os.environ["CELLS"])))
def normal(rng, cell):
    return {"x": rng.normal(size=200_000 if cell % 50 == 0 else 1000), "truth": 0.0}


@study.method
def mean(x):
    return {"estimate": x.mean()}
