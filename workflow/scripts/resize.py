from pathlib import Path

from crosswire.data.resizing import write_resized
from crosswire.pipeline.job import running

with running(snakemake) as job, job.folder() as folder:
    write_resized(Path(snakemake.input.patches), Path(snakemake.input.like), folder)
