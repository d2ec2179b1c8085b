from pathlib import Path

from crosswire import compute
from crosswire.data.generated import generate
from crosswire.data.layout import Layout
from crosswire.data.screening import shared_with
from crosswire.errors import naming
from crosswire.models.loop import resumable
from crosswire.pipeline.job import running
from crosswire.pipeline.wildcards import parse_seeds
from crosswire.worth.sources import MOST_GENERATED_ROWS, source_rows
from crosswire.worth.starts import MEMORY_ADVICE, Pretraining
from crosswire.worth.target import Target

with running(snakemake) as job, naming(snakemake.wildcards.start):
    settings, given = job.settings, snakemake.input
    repeats, output = parse_seeds(snakemake.wildcards.seeds), Path(snakemake.output[0])
    like = (
        Layout.of_picture(settings["shape"])
        if "shape" in settings
        else Layout.load(Path(given.patches))
    )
    backend = compute.select(job.device())
    with backend.memory_advice(MEMORY_ADVICE), resumable(job.checkpoint) as loop:
        training = Pretraining(
            backend, job.training(), settings["updates"], settings["spread"], loop
        )
        if "target" in settings:
            target = Target(Path(given.patches), Path(given.groups), **settings["target"])
            training.save_own_kind(target, repeats, output)
        elif "generated" in settings:
            rows = generate(
                settings["generated"], min(training.most_rows, MOST_GENERATED_ROWS), like
            )
            training.save_source(rows, Layout(*like[:2]), repeats, output)
        else:
            origins = [Path(given[key]) for key in ("origin", "target_origin") if given.get(key)]
            left_out = shared_with(*origins) if origins else None
            rows = source_rows(Path(given.source), training.most_rows, like, left_out)
            training.save_source(rows, Layout(*like[:2]), repeats, output)
