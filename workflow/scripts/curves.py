from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.experiments import draw_curves, read_curves

with running(snakemake) as job:
    curves = map(read_curves, (snakemake.input.single, snakemake.input.multi))
    by_curriculum = dict(zip(job.settings["pair"], curves, strict=True))
    draw_curves(Path(snakemake.output.figure), job.settings["number"], by_curriculum)
