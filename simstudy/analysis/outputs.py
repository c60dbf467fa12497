"""What the standard outputs say of each run: its error, its interval, whether it rejects."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from simstudy.analysis.intervals import covers
from simstudy.analysis.table import Block, Table, numbers

METHOD_OUTPUTS = ("estimate", "se", "se_df", "lower", "upper", "p_value")


class Outputs:
    """The standard outputs of a table, whose runs with an unusable output become failures."""

    def __init__(self, table: Table, level: float, null: np.ndarray) -> None:
        self.table, self.level, self.null = table, level, null
        self.given = {name: np.zeros(len(table.cells), bool) for name in ("truth", *METHOD_OUTPUTS)}
        ok = table.ok.copy()
        for name in self.given.keys() & set(table.frame.columns):
            values = numbers(table.frame[name])
            self.given[name] = table.count(table.ok & ~np.isnan(values)) > 0
            usable = _usable(name, values)
            if not usable.all():
                for block in table.blocks:
                    ok[block.rows] &= usable.take(block.rows) | ~block.spread(self.given[name])
        table.keep(ok)

    def error(self, block: Block) -> np.ndarray:
        """Estimate minus truth; the estimate itself, for its spread, where no truth is given."""
        return self.table.read(block, "estimate") - self.centre(block)

    def centre(self, block: Block) -> np.ndarray:
        truth = self.table.read(block, "truth")
        known = self.given["truth"]
        return truth if known.all() else np.where(block.spread(known), truth, 0)

    def interval(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """From `lower` and `upper`, else from t with `se_df`, else from the normal."""
        estimate = self.table.read(block, "estimate")
        half = self.table.read(block, "se") * self._quantile(block)
        lower, upper = estimate - half, estimate + half
        stated = self.given["lower"] & self.given["upper"]
        if stated.any():
            np.copyto(lower, self.table.read(block, "lower"), where=block.spread(stated))
            np.copyto(upper, self.table.read(block, "upper"), where=block.spread(stated))
        return lower, upper

    def _quantile(self, block: Block) -> np.ndarray | float:
        probability = (1 + self.level) / 2
        normal = NormalDist().inv_cdf(probability)
        if not self.given["se_df"].any():
            return normal
        from scipy.special import stdtrit

        codes, df = pd.factorize(self.table.read(block, "se_df"))
        return np.append(np.where(np.isinf(df), normal, stdtrit(df, probability)), normal)[codes]

    def rejects(self, block: Block, interval: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """By the p-value if there is one, else by whether the interval misses the null."""
        rejected = 1 - covers(interval, block.spread(self.null))
        if self.given["p_value"].any():
            p_value = self.table.read(block, "p_value")
            size = round(1 - self.level, 12)  # 1 - 0.9 is a hair under 0.1.
            np.copyto(rejected, p_value <= size, where=~np.isnan(p_value))
        return rejected


def _usable(name: str, values: np.ndarray) -> np.ndarray:
    if name == "se_df":
        return values > 0  # Infinite degrees of freedom mean the normal.
    if name == "p_value":
        return (values >= 0) & (values <= 1)
    return np.isfinite(values) & (values >= 0) if name == "se" else np.isfinite(values)
