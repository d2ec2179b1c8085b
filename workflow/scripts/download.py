from pathlib import Path

from crosswire.data.download import fetch
from crosswire.pipeline.job import running

with running(snakemake) as job:
    fetch(job.settings["source"], Path(snakemake.output[0]))
