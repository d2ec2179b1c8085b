# Train on NVIDIA GPUs, 20 seeds at once. Combine with profiles/slurm on a cluster.
#
# These two are defaults for the settings `device` and `transfer.seeds_per_job`. They stand under
# `resources` because a profile's `config` would override a user's config file, and would be
# dropped by any --config on the command line.
resources:
  device: cuda
  seeds_per_job: 20
