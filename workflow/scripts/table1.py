from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.scores import Scores, read_errors
from crosswire.report.table1 import write_table1

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    errors, baselines = read_errors(Path(given.scores)), read_errors(Path(given.baselines))
    folders = zip(job.settings["datasets"], given.patches, strict=True)
    write_table1(
        Path(made.table),
        Path(made.verdict),
        Scores(errors, baselines, job.settings["metric"]),
        job.settings["curricula"],
        {name: Path(folder, "sources.csv") for name, folder in folders},
    )
