from itertools import islice
from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.sweeps import write_worth_sweep
from crosswire.report.worth.scores import read_trials, scores_of

with running(snakemake) as job:
    settings, files, starts = job.settings, iter(snakemake.input.results), job.settings["starts"]
    scores = [
        scores_of(read_trials(islice(files, len(starts)), starts), settings["pairs"])
        for _ in settings["points"]
    ]
    paths = Path(snakemake.output.table), Path(snakemake.output.figure)
    write_worth_sweep(settings["points"], scores, settings["margin"], *paths)
