from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.matrix import write_matrix
from crosswire.report.scores import read_scores
from crosswire.transfer.controls import Effect

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    files = dict(zip(job.settings["scored"], given.scores, strict=True))
    scores = read_scores(files, given.baselines, job.settings["metric"])
    cells = [Effect(*fields) for fields in job.settings["cells"]]
    write_matrix(Path(made.table), Path(made.figure), scores, cells)
