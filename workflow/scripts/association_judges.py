from pathlib import Path

from crosswire import compute
from crosswire.association.judge import train_judges
from crosswire.association.resuming import resumable
from crosswire.data.digits import Digits
from crosswire.models.draws import Draws
from crosswire.pipeline.job import running
from crosswire.settings.association import Judges

with running(snakemake) as job, job.folder() as folder:
    digits = Digits.load(Path(snakemake.input.digits))
    backend = compute.select(job.device())
    with resumable(backend, job.checkpoint.with_suffix("")) as epochs:
        draws = Draws(backend, [0], epochs=epochs)
        train_judges(digits, snakemake.wildcards.sense, Judges(**job.settings), draws, folder)
