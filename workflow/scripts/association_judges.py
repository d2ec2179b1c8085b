from pathlib import Path

from crosswire import compute
from crosswire.association.judge import train_judges
from crosswire.data.digits import Digits
from crosswire.models.draws import Draws
from crosswire.models.loop import resumable
from crosswire.pipeline.job import running
from crosswire.settings.association import JudgePair

with running(snakemake) as job, job.folder() as folder:
    digits = Digits.load(Path(snakemake.input.digits))
    backend = compute.select(job.device())
    with resumable(job.checkpoint) as loop:
        draws = Draws(backend, [0], loop=loop)
        train_judges(digits, snakemake.wildcards.sense, JudgePair(**job.settings), draws, folder)
