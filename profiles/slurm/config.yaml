# Fits and summaries go to Slurm; the light jobs run where the command was typed.
# It needs the slurm extra. docs/clusters.md explains each setting.
executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
# A job that is tried again asks for more memory and time.
retries: 2
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
# set-threads:
#   fit_shard: 4
