# Train on NVIDIA GPUs, 20 seeds at once. Combine with profiles/slurm on a cluster.
#
# This makes `device: cuda` the default, and sets those of `transfer.seeds_per_job` and the other
# studies' `repeats_per_job`. A profile's `config` or `resources` could not carry it, since
# Snakemake drops them as soon as the command line has --config or --resources.
set-scatter:
  gpu_block: 20
