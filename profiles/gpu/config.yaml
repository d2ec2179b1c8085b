# Train on NVIDIA GPUs, 20 seeds at once. Combine with profiles/slurm on a cluster.
#
# These set the defaults of `device`, `transfer.seeds_per_job` and `association.repeats_per_job`.
# They stand under `resources` because a profile's `config` would override a user's config file,
# and would be dropped by any --config on the command line.
resources:
  cuda: 1
  seeds_per_job: 20
