"""Which kind of figure suits some cells of a summary, and which factors go where in it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.report.levels import LevelSet, levels_of
from simstudy.report.limits import MAX_LINES, MAX_SIDE
from simstudy.report.stored import Stored

FEW_PANELS = 12
MAX_NAMED = 30  # rows or boxes of one panel
MAX_CELLS = 180  # in a figure that names each cell

Roles = dict[str, Any]  # the arguments of a plotting function that name columns


class Arrangement(NamedTuple):
    """How some cells of the summary differ: in the method, and in scenario or estimand."""

    cells: pd.DataFrame
    methods: LevelSet
    scenarios: LevelSet

    @classmethod
    def of(cls, cells: pd.DataFrame, stored: Stored) -> Arrangement:
        """Arrange these cells. A single method is still named, if the study has other methods."""
        methods, scenarios = (
            [name for name in names if name in stored.varying and cells[name].notna().any()]
            for names in (stored.method_keys, [*stored.data_keys, "estimand"])
        )
        if cells["estimand"].notna().any() and "estimand" not in scenarios:
            scenarios += ["estimand"] * (cells["estimand"].nunique() > 1)
        return cls(cells, levels_of(cells, methods), levels_of(cells, scenarios))

    @property
    def columns(self) -> list[str]:
        return self.scenarios.columns + self.methods.columns

    def rows_and_panels(self) -> tuple[list[str], list[str]] | None:
        """The columns for a figure's rows and for its panels; None if the cells are too many."""
        rows, panels = self.methods, self.scenarios
        if rows.size == 1:  # then the scenarios are the rows, though estimands keep their panels
            apart = [name for name in self.columns if name == "estimand" or name in rows.columns]
            others = [name for name in self.columns if name not in apart]
            rows, panels = levels_of(self.cells, others), levels_of(self.cells, apart)
            if not others or panels.size > FEW_PANELS:
                rows, panels = self.scenarios, self.methods
                if 1 < rows.size <= FEW_PANELS or not rows.columns:
                    rows, panels = panels, rows
        few = rows.size <= MAX_NAMED and panels.size <= FEW_PANELS
        if few and rows.size * panels.size <= MAX_CELLS:
            return rows.columns or list(self.cells.filter(["method"])), panels.columns
        return None

    def curves(self, preferred: list[str]) -> Roles | None:
        """The roles for curves; None unless all cells have a numeric factor with three levels.

        A `preferred` factor comes first for the x axis, and needs only two levels.
        """
        sizes = {name: self.cells[name].nunique() for name in self.columns if self._numeric(name)}
        ranked = sorted(sizes, key=lambda name: (name not in preferred, -sizes[name]))
        for x in (name for name in ranked if sizes[name] >= (2 if name in preferred else 3)):
            others = [name for name in self.columns if name != x]
            hue = [name for name in self.methods.columns if name != x]
            if levels_of(self.cells, hue).size == 1:
                hue = self._colours_for_one_method(others) or hue
            col = [name for name in others if name not in hue]
            lines, panels, drawn = (levels_of(self.cells, c).size for c in (hue, col, others))
            if lines <= MAX_LINES and panels <= FEW_PANELS and len(self.cells) >= 2 * drawn:
                return {"x": x, "hue": hue, "col": col}
        return None

    def heat_map(self) -> Roles | None:
        """The roles for a heat map; None if none would suit.

        One suits two or three dimensions, or more methods than a plot has colours.
        """
        sides = sorted(self._dimensions(), key=lambda dimension: -dimension.size)
        if len(sides) > 3 or (len(sides) == 3 and sides[2].size > FEW_PANELS):
            sides = [self.scenarios, self.methods]
            if self.methods.size <= MAX_LINES or self.scenarios.size == 1:
                return None
        elif len(sides) == 3 and self.methods.size <= FEW_PANELS:
            sides.sort(key=lambda side: side.columns == self.methods.columns)
        if len(sides) < 2 or max(side.size for side in sides) > MAX_SIDE:
            return None
        if len(sides) == 3 and sides[2].size > FEW_PANELS:
            return None
        x, y = sides[0].columns, sides[1].columns
        return {"x": x, "y": y, "col": [name for name in self.columns if name not in x + y]}

    def nested_loop(self) -> Roles:
        options: list[list[str]] = [self.methods.columns, list(self.cells.filter(["method"])), []]
        hue = next(names for names in options if levels_of(self.cells, names).size <= MAX_LINES)
        return {"factors": [name for name in self.columns if name not in hue], "hue": hue}

    def _numeric(self, name: str) -> bool:
        column = self.cells[name]
        return column.dtype.kind in "iuf" and bool(np.isfinite(column.astype(float)).all())

    def _colours_for_one_method(self, columns: list[str]) -> list[str]:
        sizes = {name: self.cells[name].nunique(dropna=False) for name in columns}
        return [name for name in sizes if name != "estimand" and 1 < sizes[name] <= 6][-1:]

    def _dimensions(self) -> list[LevelSet]:
        """What a heat map's axes and panels could show.

        Crossed factors are a dimension each. Factors that are not crossed make one together.
        """
        data = [name for name in self.scenarios.columns if name != "estimand"]
        estimand = [name for name in self.scenarios.columns if name == "estimand"]
        found = []
        for names in (data, estimand, self.methods.columns):
            apart, together = (
                [levels_of(self.cells, n) for n in names],
                levels_of(self.cells, names),
            )
            crossed = np.prod([float(factor.size) for factor in apart]) <= 1.25 * together.size
            found += apart if crossed else [together]
        return [dimension for dimension in found if dimension.size > 1]
