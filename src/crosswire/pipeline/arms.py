"""What the worth study's two kinds of scoring job both begin with."""

from pathlib import Path
from typing import Any

from crosswire import compute
from crosswire.pipeline.job import Job
from crosswire.pipeline.wildcards import parse_seeds
from crosswire.worth.arms import Arms
from crosswire.worth.target import Target


def arms_of(job: Job, snakemake: Any) -> Arms:
    settings, given = job.settings, snakemake.input
    return Arms(
        compute.select(job.device()),
        job.training(),
        settings["spread"],
        Target(Path(given.patches), Path(given.groups), **settings["target"]),
        settings["amounts"],
        parse_seeds(snakemake.wildcards.seeds),
        Path(given.starts),
        settings["second_fresh"],
    )
