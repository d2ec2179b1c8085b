from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.experiments import draw_curves, read_curves

with running(snakemake) as job:
    curves = {name: read_curves(snakemake.input[role]) for role, name in job.settings["pair"]}
    draw_curves(Path(snakemake.output.figure), job.settings["number"], curves)
