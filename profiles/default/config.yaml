# Snakemake reads this by itself. The default scheduler can stall on many small jobs.
scheduler: greedy
drop-metadata: true
