from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.scores import read_scores
from crosswire.report.table1 import Described, write_table1

with running(snakemake) as job:
    given, made, settings = snakemake.input, snakemake.output, job.settings
    files = dict(zip(settings["scored"], given.scores, strict=True))
    write_table1(
        Path(made.table),
        Path(made.verdict),
        read_scores(files, given.baselines, settings["metric"]),
        settings["curricula"],
        {
            name: Described(unit, Path(folder))
            for (name, unit), folder in zip(
                settings["datasets"].items(), given.patches, strict=True
            )
        },
        settings["resized"],
    )
