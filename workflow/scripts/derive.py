from pathlib import Path

from crosswire.data.derived import write_derived
from crosswire.pipeline.job import running

with running(snakemake) as job, job.folder() as folder:
    write_derived(job.settings["transform"], Path(snakemake.input.patches), folder)
