"""Snakemake finds `--executor simstudy-slurm` by the name of this package."""

from simstudy.workflow.slurm.executor import Executor, common_settings

__all__ = ["Executor", "common_settings"]
