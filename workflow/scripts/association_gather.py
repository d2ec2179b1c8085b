import shutil
from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.storage import atomic
from crosswire.tidy import read_csv, write_csv

with running(snakemake):
    scores, *memories = map(Path, snakemake.output)
    rows = [row for block in snakemake.input.blocks for row in read_csv(Path(block, scores.name))]
    write_csv(scores, list(rows[0]), rows)
    for memory in memories:
        with atomic(memory) as partial:
            shutil.copyfile(Path(snakemake.input.blocks[0], memory.name), partial)
