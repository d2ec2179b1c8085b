from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.diagnostics import write_diagnostics

with running(snakemake) as job:
    files = dict(zip(job.settings["measured"], snakemake.input.measured, strict=True))
    write_diagnostics(Path(snakemake.output.table), job.settings["curricula"], files)
