"""A mean and a median, called on thousands of replicates at once."""

import numpy as np

from simstudy import Options, Study

study = Study("batched")
BATCHED = Options(batch=True)


@study.generator(n=[20, 100], df=[3, 30], options=BATCHED)
def student(rng, n, df):
    return {"x": np.array([each.standard_t(df[0], n[0]) for each in rng]), "truth": 0.0}


@study.method(options=BATCHED)
def mean(x):
    return {"estimate": np.mean(x, axis=1)}


@study.method(options=BATCHED)
def median(x):
    return {"estimate": np.median(x, axis=1)}
