from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.tidy import write_csv
from crosswire.transfer.runs import load_block

with running(snakemake) as job:
    block = load_block(Path(snakemake.input.block))
    run = block.run(snakemake.wildcards.schedule, job.settings["seed"])
    run.save(Path(snakemake.output.model))
    curves = run.curves()
    write_csv(Path(snakemake.output.curves), list(curves[0]), curves)
