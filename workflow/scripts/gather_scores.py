import json
from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.storage import write_text
from crosswire.tidy import read_csv, write_csv

with running(snakemake) as job:
    scores = [
        {**row, "curriculum": curriculum, "error": float(row["error"])}
        for curriculum, path in zip(job.settings["curricula"], snakemake.input.scores, strict=True)
        for row in read_csv(Path(path))
    ]
    columns = ["schedule", "curriculum", "seed", "tested_on", "metric", "error"]
    write_csv(Path(snakemake.output.scores), columns, scores)

    baselines = [row for path in snakemake.input.baselines for row in read_csv(Path(path))]
    write_csv(Path(snakemake.output.baselines), list(baselines[0]), baselines)

    write_text(Path(snakemake.output.manifest), json.dumps(job.settings["manifest"], indent=1))
