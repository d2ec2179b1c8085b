from pathlib import Path

from crosswire.data.digits import read_digits
from crosswire.pipeline.job import running
from crosswire.report.mnist import write_mnist
from crosswire.transfer.mnist import score_models

with running(snakemake) as job:
    digits = read_digits(job.source_paths(job.settings["source"]), "mnist.source")
    paths = snakemake.input.models
    files = {n: [p for p in paths if Path(p).parent.name == n] for n in job.settings["models"]}
    write_mnist(Path(snakemake.output.table), snakemake.wildcards.task, score_models(digits, files))
