"""Reproducible simulation studies: generators, methods and metrics in one short file."""

from simstudy.study.errors import StudyError
from simstudy.study.roles import Options
from simstudy.study.study import Study

__all__ = ["Options", "Study", "StudyError"]
