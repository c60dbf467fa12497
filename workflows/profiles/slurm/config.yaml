# snakemake --profile workflows/profiles/slurm [--jobs N] [--config account=A partition=P minutes=M]
executor: simstudy-slurm
jobs: 100
retries: 2
# Seconds that a file from another node may take to appear.
latency-wait: 60
scheduler: greedy
# simstudy locks a study's results itself, and writes every file whole or not at all.
nolock: true
rerun-incomplete: true
