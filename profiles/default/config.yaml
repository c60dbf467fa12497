# Snakemake reads this by itself. The default scheduler can stall on many small jobs.
scheduler: greedy
# simstudy locks a study's results itself, and writes every file whole or not at all.
nolock: true
rerun-incomplete: true
