"""A study whose results, beside this file, were written by release 0.1.0 in format 1."""

import random

import numpy as np

from simstudy import Options, Study

study = Study("released", seed=3, replicates=8, reference="mean", store_data=True)


@study.setup
def offsets(rng):
    return {"offset": rng.random()}


@study.generator(n=[4, 9], shift=[0, 1], options=Options(share="shift"))
def uniform(rng, n, shift, offset):
    return {"x": rng.random(n) + shift, "truth": {"centre": shift + 0.5}, "seen": offset}


@study.method
def mean(x, replicate):
    if replicate == 5:
        raise ValueError("no fit")
    return {"estimate": {"centre": (x.min() + x.max()) / 2}, "se": (12 * len(x)) ** -0.5}


@study.method(k=[1, 2], options=Options(starts=2, keep="picked"))
def pick(rng, x, k):
    picked = rng.choice(x, k)
    drawn = {"from_numpy": np.random.random(), "from_python": random.random()}
    return {"estimate": {"centre": picked.max()}, "picked": picked} | drawn


@study.metric
def jitter(rng, estimate):
    return estimate["centre"] + rng.random()
