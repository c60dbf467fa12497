"""A mean and a median, called once a replicate."""

import numpy as np

from simstudy import Study

study = Study("plain")


@study.generator(n=[20, 100], df=[3, 30])
def student(rng, n, df):
    return {"x": rng.standard_t(df, n), "truth": 0.0}


@study.method
def mean(x):
    return {"estimate": np.mean(x)}


@study.method
def median(x):
    return {"estimate": np.median(x)}
