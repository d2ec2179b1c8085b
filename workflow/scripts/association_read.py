from pathlib import Path

from crosswire.data.digits import read_digits
from crosswire.data.spoken import read_spoken
from crosswire.pipeline.job import running

with running(snakemake) as job:
    source = job.settings["source"]
    read = read_spoken if snakemake.wildcards.sense == "speech" else read_digits
    digits = read(job.source_paths(source))
    job.require_unchanged(source, job.settings["holds"], job.settings["digest"])
    digits.save(Path(snakemake.output[0]))
