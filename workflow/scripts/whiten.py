from pathlib import Path

from crosswire import compute
from crosswire.data.whitening import whiten
from crosswire.pipeline.job import running

with running(snakemake) as job, job.folder() as folder:
    on_gpu = job.settings["method"] != "none" and job.may_use_gpu()
    library = {"xp": compute.select(job.claim_device()).xp} if on_gpu else {}
    whiten(Path(snakemake.input.patches), folder, **job.settings, **library)
