from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.scores import read_by_curriculum
from crosswire.report.sweeps import write_table1_sweep

with running(snakemake) as job:
    points, curricula = job.settings["points"], job.settings["curricula"]
    test, valid = (
        [
            read_by_curriculum({name: next(files) for name in curricula}, ["seed", "error"])
            for _ in points
        ]
        for files in map(iter, (snakemake.input.scores, snakemake.input.valid))
    )
    paths = Path(snakemake.output.table), Path(snakemake.output.figure)
    write_table1_sweep(points, test, valid, *paths)
