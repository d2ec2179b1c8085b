from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report.tables import write_rows
from crosswire.report.worth.answer import write_worth
from crosswire.report.worth.scores import read_trials, scores_of

with running(snakemake) as job:
    settings, made = job.settings, snakemake.output
    trials = read_trials(snakemake.input.results, settings["starts"])
    scores = scores_of(trials, settings["pairs"])
    write_rows(Path(made.trials), trials)
    write_rows(Path(made.scores), scores)
    paths = map(Path, (made.table, made.sources, made.verdict, made.figure))
    write_worth(scores, settings["margin"], settings["amounts"], *paths)
