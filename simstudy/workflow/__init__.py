"""The Snakemake rules' side: what is due, its paths and resources, and one step for each job."""
