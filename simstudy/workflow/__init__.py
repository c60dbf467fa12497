"""The Snakemake rules' side: what is due, its paths and resources, and one step for each job."""

SERVICE = "SIMSTUDY_SERVICE"  # The environment variable with the address of `local.Service`.
