from pathlib import Path

from crosswire.data.rows import shape_of
from crosswire.pipeline.job import running
from crosswire.pipeline.wildcards import parse_course, parse_seeds
from crosswire.transfer.training import train_stage

with running(snakemake) as job:
    start, pace = snakemake.input.start, snakemake.input.pace
    train_stage(
        course=parse_course(snakemake.wildcards.course),
        seeds=parse_seeds(snakemake.wildcards.seeds),
        settings=job.training(),
        data=Path(snakemake.input.data),
        whitened=job.settings["whitened"],
        start=Path(start) if start else None,
        output=Path(snakemake.output[0]),
        checkpoint=job.checkpoint,
        device=job.device(),
        epoch_rows=shape_of(Path(pace, "train.npy"))[0] if pace else None,
        threads=snakemake.threads,
        done=list(map(Path, snakemake.input.done)),
    )
