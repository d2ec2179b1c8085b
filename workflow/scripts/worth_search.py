from pathlib import Path

from crosswire.models.loop import resumable
from crosswire.pipeline.arms import arms_of
from crosswire.pipeline.job import running
from crosswire.settings.worth import SearchSettings

with running(snakemake) as job:
    arms, search = arms_of(job, snakemake), SearchSettings(**job.settings["search"])
    with resumable(job.checkpoint) as loop:
        arms.write_trials(Path(snakemake.output[0]), search, loop)
