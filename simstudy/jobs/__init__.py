"""The bridge to Snakemake: an order says what is due, and each job takes one step of it."""
