"""A generator in Python, and a method in R."""

from simstudy import Study, r

study = Study("vectors")


@study.generator(n=[50])
def simulate(rng, n):
    x = rng.normal(size=n)
    return {"x": x, "y": x + rng.normal(size=n), "truth": 1}


study.method(r.function("regression.R", "on_vectors"))
