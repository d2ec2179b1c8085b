from pathlib import Path
from tempfile import TemporaryDirectory

from crosswire.pipeline.job import running
from crosswire.report.page.contents import Contents
from crosswire.report.page.data import Data
from crosswire.report.page.html import write_page
from crosswire.settings.study import Settings
from crosswire.storage import write_text

with running(snakemake) as job, TemporaryDirectory() as scratch:
    page, digests = Path(snakemake.output.page), job.settings["digests"]
    settings = Settings.model_validate(job.settings["study"])
    folders = dict(zip(digests, map(Path, snakemake.input.patches), strict=True))
    # Under this name, as in the study's own results/, a table's label is its file's stem.
    own = Path(scratch, "results")
    contents = Contents(settings, Data(settings, folders, digests), page.parent, own)
    opening = contents.opening()
    repeat = contents.repeat(job.settings["defaults"], job.devices_of(job.settings["behind"]))
    write_page(page, opening, [*contents.sections(), repeat])
    parts = (f"{heading}: {text}\n" for heading, text in opening.reading.by_heading().items())
    write_text(Path(snakemake.output.summary), "".join(parts))
