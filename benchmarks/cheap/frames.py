"""Two regressions on a data frame. As a script, it is the same study by hand, under joblib."""

import itertools
import sys

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from simstudy import Study

SIZES, STRENGTHS = [100, 400], [0.0, 0.5]
study = Study("frames", replicates=2000)


@study.generator(n=SIZES, confounding=STRENGTHS)
def cohort(rng, n, confounding):
    age = rng.normal(size=n)
    treated = (confounding * age + rng.normal(size=n) > 0).astype(float)
    y = 0.5 * treated + age + rng.normal(size=n)
    return {"data": pd.DataFrame({"age": age, "treated": treated, "y": y}), "truth": 0.5}


def effect(formula, data):
    fit = smf.ols(formula, data).fit()
    return {"estimate": fit.params["treated"], "se": fit.bse["treated"]}


@study.method
def crude(data):
    return effect("y ~ treated", data)


@study.method
def adjusted(data):
    return effect("y ~ treated + age", data)


def by_hand(seed, n, confounding, replicate):
    data = cohort(
        np.random.default_rng([seed, n, int(10 * confounding), replicate]), n, confounding
    )
    cell = {"n": n, "confounding": confounding}
    return [cell | {"method": f.__name__} | f(data["data"]) for f in (crude, adjusted)]


if __name__ == "__main__":
    from joblib import Parallel, delayed

    grid = itertools.product(SIZES, STRENGTHS, range(study.replicates))
    rows = Parallel(n_jobs=-1)(delayed(by_hand)(int(sys.argv[1]), *each) for each in grid)
    runs = pd.DataFrame(itertools.chain(*rows))
    runs.to_parquet("by_hand.parquet")
    print(runs.groupby(["n", "confounding", "method"])["estimate"].agg(["mean", "std"]))
