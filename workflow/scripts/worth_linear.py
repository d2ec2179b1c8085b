from pathlib import Path

from crosswire.pipeline.arms import arms_of
from crosswire.pipeline.job import running

with running(snakemake) as job:
    own = snakemake.wildcards.start == snakemake.wildcards.target
    arms_of(job, snakemake).write_linear(Path(snakemake.output[0]), with_linear_arm=own)
