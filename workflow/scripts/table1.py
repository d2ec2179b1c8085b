from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.scores import Scores, read_errors
from crosswire.report.table1 import write_table1

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    folders = zip(job.settings["datasets"], given.patches, strict=True)
    write_table1(
        Path(made.table),
        Path(made.verdict),
        Scores(read_errors(given.scores), read_errors(given.baselines), job.settings["metric"]),
        job.settings["curricula"],
        {name: Path(folder, "sources.csv") for name, folder in folders},
    )
