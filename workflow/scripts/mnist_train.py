from pathlib import Path

from crosswire.data.digits import read_digits
from crosswire.pipeline.job import running
from crosswire.transfer.mnist import train_model

with running(snakemake) as job:
    job.require_unchanged(job.settings["source"], "digits", job.settings["digest"])
    train_model(
        read_digits(job.source_paths(job.settings["source"]), "mnist.source"),
        snakemake.wildcards.task,
        job.training(),
        job.settings["epochs"],
        int(snakemake.wildcards.seed.removeprefix("seed")),
        Path(snakemake.output[0]),
        job.checkpoint,
        job.device(),
    )
