from pydantic import TypeAdapter

from crosswire.data.patches import write_patches
from crosswire.pipeline.job import running
from crosswire.settings.datasets import Dataset

with running(snakemake) as job, job.folder() as folder:
    source = job.settings["source"]
    dataset = TypeAdapter(Dataset).validate_python({**job.settings["dataset"], "source": source})
    write_patches(dataset, job.source_paths(source), folder, snakemake.threads)
    job.require_unchanged(source, dataset.kind, job.settings["digest"])
