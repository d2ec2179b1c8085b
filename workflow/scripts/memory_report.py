from pathlib import Path

from crosswire.association.gathering import gather
from crosswire.pipeline.job import running
from crosswire.report.association import Results
from crosswire.report.memories import write_memory_report

with running(snakemake) as job:
    blocks, (scores, *memories) = (
        [*map(Path, snakemake.input.blocks)],
        map(Path, snakemake.output[:3]),
    )
    gather(blocks, scores, memories)
    write_memory_report(Results(scores, blocks[0], {}), job.settings["by_label"], scores.parent)
