"""simstudy beside its peers. Run `python -m benchmarks [NAME ...]`; it needs R's `Rscript`.

A benchmark is a module here, named in `__main__`, with a function `run(rng)` that draws its data
from `rng` and yields a `benchmarks.harness.Row` for each comparison.
"""
