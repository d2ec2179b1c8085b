from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.tidy import write_csv
from crosswire.transfer.baselines import baselines

with running(snakemake) as job:
    rows = baselines(
        snakemake.wildcards.dataset,
        Path(snakemake.input.data),
        job.training(),
        job.settings["whitened"],
        range(job.settings["seeds"]),
        job.device(),
    )
    write_csv(Path(snakemake.output[0]), list(rows[0]), rows)
