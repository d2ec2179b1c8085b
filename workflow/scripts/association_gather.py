from pathlib import Path

from crosswire.association.gathering import gather
from crosswire.pipeline.job import running

with running(snakemake):
    scores, *memories = map(Path, snakemake.output)
    gather(list(map(Path, snakemake.input.blocks)), scores, memories)
