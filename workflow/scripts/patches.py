from pydantic import TypeAdapter

from crosswire.data.patches import write_patches
from crosswire.pipeline.job import running
from crosswire.settings.datasets import Dataset

with running(snakemake) as job, job.folder() as folder:
    source = job.settings["source"]
    places = {key: job.settings[key] for key in ("source", "table") if key in job.settings}
    dataset = TypeAdapter(Dataset).validate_python(job.settings["dataset"] | places)
    write_patches(dataset, job.source_paths(source), folder, snakemake.threads)
    job.require_unchanged(source, dataset.kind, job.settings["digest"])
    if "table" in places:
        job.require_unchanged(places["table"], "table", job.settings["table_digest"])
