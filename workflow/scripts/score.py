from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.tidy import write_csv
from crosswire.transfer.scoring import score_block

with running(snakemake) as job:
    datasets = dict(zip(job.settings["tested_on"], map(Path, snakemake.input.data), strict=True))
    device, split = job.device(), job.settings.get("split", "test")
    models = map(Path, snakemake.input.models)
    blocks = (score_block(path, datasets, device, split, snakemake.threads) for path in models)
    rows = [row for block in blocks for row in block]
    write_csv(Path(snakemake.output[0]), list(rows[0]), rows)
