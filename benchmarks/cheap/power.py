"""A two-sample t-test, whose sample size benchmarks/solve.py looks for."""

from simstudy import Study

study = Study("power")


@study.generator(n=[50], effect=[0.2, 0.5, 0.8])
def groups(rng, n, effect):
    return {"a": rng.normal(size=n), "b": rng.normal(effect, size=n)}


@study.method
def t_test(a, b, n):
    se = ((a.var(ddof=1) + b.var(ddof=1)) / n) ** 0.5
    return {"estimate": b.mean() - a.mean(), "se": se, "se_df": 2 * n - 2}
