# snakemake --profile workflows/profiles/slurm [--jobs N] [--config account=A partition=P minutes=M]
executor: slurm
jobs: 100
retries: 2
latency-wait: 60
scheduler: greedy
# squeue answers on every cluster; sacct only where accounting is on.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 3
seconds-between-status-checks: 2
