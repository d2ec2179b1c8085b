from pathlib import Path

from crosswire import compute
from crosswire.association.memories import study_memory
from crosswire.errors import naming
from crosswire.models.draws import Draws
from crosswire.models.loop import resumable
from crosswire.pipeline.job import running
from crosswire.settings.memory import GeneralSettings

with running(snakemake) as job, job.folder() as folder:
    settings, seed = job.settings, int(snakemake.wildcards.seed.removeprefix("seed"))
    backend = compute.select(job.device())
    with (
        naming(f"association.memories.{snakemake.wildcards.memory}"),
        backend.memory_advice("Lower its widths, or its channels' patches."),
        resumable(job.checkpoint) as loop,
    ):
        study_memory(
            dict(settings["datasets"]),
            list(map(Path, snakemake.input.patches)),
            settings["paired_by"],
            GeneralSettings(**settings["training"]),
            Draws(backend, [seed], loop=loop),
            folder,
        )
