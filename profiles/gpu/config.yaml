# Train on NVIDIA GPUs, 20 seeds at once. Combine with profiles/slurm on a cluster.
#
# These make `device: cuda` and `transfer.seeds_per_job: 20` the defaults. They stand under
# `resources` because a profile's `config` would override a user's config file, and would be
# dropped by any --config on the command line.
resources:
  cuda: 1
  seeds_per_job: 20
