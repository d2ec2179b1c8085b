# Needs the `slurm` extra. Memory, time and GPUs are requested by the rules, from the settings.
executor: slurm
jobs: 100
# sacct needs slurmdbd, which not every cluster has.
slurm-status-command: squeue
# A job that is cancelled or runs out of time goes on from its checkpoint, with more memory and time.
retries: 2
latency-wait: 60
# Name your site's partition and account like this:
# default-resources:
#   slurm_partition: main
#   slurm_account: lab
