"""A journal's table from a study's stored results, in the study's labels."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.report.levels import Columns, grouping_columns, level_name, levels_of, unknown
from simstudy.report.maths import marked
from simstudy.report.names import speaking
from simstudy.report.stored import Stored
from simstudy.report.tables.journal import journal_sheet
from simstudy.report.tables.sheets import Sheet


def study_sheet(
    results: Path,
    measures: Columns,
    columns: Columns,
    where: Sequence[str],
    mcse: str,
    caption: str,
) -> Sheet:
    """Each of `where` is "factor=level". A factor that is named twice keeps both levels."""
    stored = Stored(results)
    summary = stored.summary
    wanted: dict[str, list[np.ndarray]] = {}
    for condition in where:
        name, equals, level = (part.strip() for part in condition.partition("="))
        if not equals:
            raise ValueError(f"--where takes FACTOR=LEVEL, such as n=20, not {condition!r}")
        wanted.setdefault(name, []).append(_has_level(summary, name, level))
    # A cell that lacks the factor stays, so that one `trim` can stand beside the plain mean.
    keep = [np.any([*rows, summary[name].isna()], axis=0) for name, rows in wanted.items()]
    summary = summary[np.all(keep, axis=0)] if keep else summary
    if summary.empty:
        raise ValueError(f"no cell has {' and '.join(where)}")
    with speaking(stored.vocabulary):
        return journal_sheet(summary, measures, columns, mcse)._replace(caption=marked(caption))


def _has_level(summary: pd.DataFrame, name: str, level: str) -> np.ndarray:
    if name not in grouping_columns(summary):
        raise unknown("factor", name, grouping_columns(summary))
    levels = levels_of(summary, name)
    names, spellings = [level_name(value) for (value,) in levels.values], [level]
    with suppress(ValueError):
        spellings.append(level_name(float(level)))
    if not np.isin(names, spellings).any():
        raise unknown(f"level of {name}", level, names)
    return np.isin(names, spellings)[levels.codes]
