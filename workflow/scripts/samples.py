from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.samples import draw_patches, draw_preparation

with running(snakemake) as job:
    folders = dict(zip(job.settings["datasets"], map(Path, snakemake.input.patches), strict=True))
    draw_preparation(Path(snakemake.output.preparation), folders)
    draw_patches(Path(snakemake.output.patches), folders)
