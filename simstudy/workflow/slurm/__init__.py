"""Snakemake's executor `simstudy-slurm`, for clusters with limits and pre-emption."""
