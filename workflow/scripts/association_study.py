from pathlib import Path

from crosswire import compute
from crosswire.association.studies import STUDIES
from crosswire.models.draws import Draws
from crosswire.models.loop import resumable
from crosswire.pipeline.job import running
from crosswire.pipeline.wildcards import parse_seeds
from crosswire.settings.association import AssociationSettings

with running(snakemake) as job, job.folder() as folder:
    data = {name: Path(path) for name, path in snakemake.input.items() if isinstance(path, str)}
    backend = compute.select(job.device())
    with (
        backend.memory_advice("Lower association.repeats_per_job or the widths."),
        resumable(job.checkpoint) as loop,
    ):
        draws = Draws(backend, parse_seeds(snakemake.wildcards.seeds), loop=loop)
        STUDIES[snakemake.wildcards.study](AssociationSettings(**job.settings), data, draws, folder)
