from pathlib import Path

from crosswire.data.screening import write_screened
from crosswire.pipeline.job import running

with running(snakemake) as job, job.folder() as folder:
    targets = zip(job.settings["targets"], map(Path, snakemake.input.targets), strict=True)
    write_screened(Path(snakemake.input.patches), dict(targets), folder)
