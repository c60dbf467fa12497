"""Measures and their Monte Carlo errors: a frame of runs in, a frame of answers out.

Names load on first use, so `intervals` can be imported without pandas.
"""

lazy from simstudy.analysis.answer import findings
lazy from simstudy.analysis.columns import RESULT_COLUMNS, upgraded
lazy from simstudy.analysis.differences import paired_differences
lazy from simstudy.analysis.digits import format_estimate
lazy from simstudy.analysis.precision import precise
lazy from simstudy.analysis.summary import summarize
lazy from simstudy.analysis.text import format_overview, format_summary
lazy from simstudy.analysis.variance import variance_split
lazy from simstudy.analysis.wording import Finding

__all__ = [
    "RESULT_COLUMNS",
    "Finding",
    "findings",
    "format_estimate",
    "format_overview",
    "format_summary",
    "paired_differences",
    "precise",
    "summarize",
    "upgraded",
    "variance_split",
]
