from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.association import REPORTS, Results
from crosswire.report.questions import write_questions

with running(snakemake) as job:
    given = snakemake.input
    judges = dict(zip(job.settings["kinds"], map(Path, given.judges), strict=True))
    results = Results(Path(given.scores), Path(given.blocks[0]), judges, job.settings["pairs"])
    (REPORTS | {"senses": write_questions})[job.settings["study"]](
        results, Path(snakemake.output[0]).parent
    )
