from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.plasticity import write_plasticity
from crosswire.report.scores import read_scores

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    files = dict(zip(job.settings["scored"], given.scores, strict=True))
    baselines = [*given.baselines, *given.resized]
    scores = read_scores(files, baselines, job.settings["metric"], job.settings["shaped"])
    write_plasticity(Path(made.table), Path(made.figure), scores, job.settings["curricula"])
