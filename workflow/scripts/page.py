from pathlib import Path

from crosswire.pipeline.job import running
from crosswire.report import page
from crosswire.report.scores import Scores, read_errors

with running(snakemake) as job:
    given, settings = snakemake.input, job.settings
    scores = Scores(read_errors(given.scores), read_errors(given.baselines), "stack")
    baselines = page.against_baselines(scores, settings["study"]["transfer"]["curricula"])
    folders = dict(zip(settings["digests"], map(Path, given.patches), strict=True))
    table1 = Path(given.table1)
    verdicts = {
        "Transfer between senses (after Nifong, 2013)": given.verdicts,
        "Associative memory (after Wang and Silver, 2013)": given.association_verdicts,
    }
    sections = {
        "Transfer": [table1, page.beside_the_thesis(table1), baselines, *map(Path, given.errors)],
        "Controls": list(map(Path, given.controls)),
        "Inside the networks": list(map(Path, given.networks)),
        "Associative memory": list(map(Path, given.association)),
        "Data": [page.data_tables(folders, settings["digests"]), *map(Path, given.samples)],
        "Versions": [page.versions()],
    }
    output = Path(snakemake.output[0])
    page.write_page(output, verdicts, sections, settings["captions"], settings["study"])
