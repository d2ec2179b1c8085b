from pathlib import Path

from crosswire.pipeline.job import running

with running(snakemake):
    for link in map(Path, snakemake.output):
        link.symlink_to(Path(Path(snakemake.input.patches).name, link.name))
