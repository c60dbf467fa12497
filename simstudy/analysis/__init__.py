"""Measures and their Monte Carlo errors: a frame of runs in, a frame of answers out."""

from simstudy.analysis.paired import paired_differences
from simstudy.analysis.performance import MEASURES
from simstudy.analysis.precision import precise
from simstudy.analysis.summary import summarize
from simstudy.analysis.text import format_estimate, format_summary
from simstudy.analysis.variance import variance_split

__all__ = [
    "MEASURES",
    "format_estimate",
    "format_summary",
    "paired_differences",
    "precise",
    "summarize",
    "variance_split",
]
