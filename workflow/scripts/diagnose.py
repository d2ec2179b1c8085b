from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.tidy import write_csv
from crosswire.transfer.diagnostics import diagnose_block

with running(snakemake) as job:
    data, device = Path(snakemake.input.data), job.device()
    blocks = (diagnose_block(Path(path), data, device) for path in snakemake.input.models)
    rows = [row for block in blocks for row in block]
    write_csv(Path(snakemake.output[0]), list(rows[0]), rows)
