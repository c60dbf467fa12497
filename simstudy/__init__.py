"""Reproducible simulation studies: generators, methods and metrics in one short file."""

from simstudy.notebook import Study
from simstudy.study.errors import StudyError
from simstudy.study.places import WORKFLOWS
from simstudy.study.roles import Options

RULES = str(WORKFLOWS / "rules.smk")
"""The Snakefile with the rules of every study, for a `module` in your own Snakefile."""

__all__ = ["RULES", "Options", "Study", "StudyError"]
