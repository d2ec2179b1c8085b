from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.controls import write_controls
from crosswire.report.scores import read_scores
from crosswire.transfer.controls import Effect

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    files = dict(zip(job.settings["scored"], given.scores, strict=True))
    write_controls(
        Path(made.table),
        Path(made.verdict),
        Path(made.figure),
        read_scores(files, given.baselines, job.settings["metric"]),
        job.settings["curricula"],
        [Effect(*fields) for fields in job.settings["effects"]],
    )
