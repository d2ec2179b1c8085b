from pathlib import Path

from crosswire import compute
from crosswire.models.loop import resumable
from crosswire.pipeline.job import running
from crosswire.pipeline.wildcards import parse_seeds
from crosswire.settings.worth import SearchSettings
from crosswire.worth.arms import Arms
from crosswire.worth.target import Target

with running(snakemake) as job:
    settings, given = job.settings, snakemake.input
    arms = Arms(
        compute.select(job.device()),
        job.training(),
        settings["spread"],
        Target(Path(given.patches), Path(given.groups), **settings["target"]),
        settings["amounts"],
        parse_seeds(snakemake.wildcards.seeds),
        Path(given.starts),
        settings["second_fresh"],
    )
    with resumable(job.checkpoint) as loop:
        arms.write_trials(Path(snakemake.output[0]), SearchSettings(**settings["search"]), loop)
