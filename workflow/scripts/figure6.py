from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.experiments import draw_boxes
from crosswire.report.scores import Scores, read_errors

with running(snakemake) as job:
    given = snakemake.input
    scores = Scores(read_errors(given.scores), read_errors(given.baselines), job.settings["metric"])
    draw_boxes(Path(snakemake.output.figure), scores, job.settings["curricula"])
