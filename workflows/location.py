"""The tutorial's study."""

import numpy as np

from simstudy import Study

study = Study("location", seed=1, replicates=1000, aim="Mean or trimmed mean under heavy tails?")


@study.generator(n=[20, 100], df=[3, 30])  # keywords are factors, fully crossed
def student(rng, n, df):
    return {"x": rng.standard_t(df, n), "truth": 0.0}


@study.method  # with or without factors
def mean(x):
    return {"estimate": x.mean(), "se": x.std(ddof=1) / np.sqrt(len(x))}


@study.method(trim=[0.1, 0.2])
def trimmed(x, trim):
    k = int(trim * len(x))
    return {"estimate": np.sort(x)[k : len(x) - k].mean()}


@study.metric  # sees the data and the method's outputs
def abs_error(estimate, truth):
    return abs(estimate - truth)
