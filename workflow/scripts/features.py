from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.features import draw_features, read_features

with running(snakemake) as job:
    given, made = snakemake.input, snakemake.output
    schedule, seed, most = (job.settings[key] for key in ("schedule", "seed", "features"))
    models = zip(job.settings["curricula"], given.blocks, given.prepared, strict=True)
    features = {
        name: read_features(Path(block), Path(prepared), schedule, seed, most)
        for name, block, prepared in models
    }
    draw_features(Path(made.first), Path(made.upper), features, schedule, seed)
