from pathlib import Path

from crosswire.errors import naming
from crosswire.pipeline.job import running
from crosswire.worth.folds import Groups

with running(snakemake), naming(f"datasets.{snakemake.wildcards.target}"):
    Groups.read(Path(snakemake.input.patches)).save(Path(snakemake.output[0]))
