"""From a source to train.npy, test.npy, valid.npy and sources.csv."""

import logging
from collections.abc import Sequence
from pathlib import Path

from crosswire.data.arrays import write_array_patches
from crosswire.data.scratch import writing_in
from crosswire.data.splits import Record, write_records
from crosswire.settings.datasets import ArrayDataset, AudioDataset, ImageDataset, SourcedDataset

logger = logging.getLogger(__name__)


def write_patches(
    dataset: SourcedDataset, paths: Sequence[Path], folder: Path, threads: int = 1
) -> str:
    """Write a data set's unwhitened splits from the files at `paths`, and return a summary."""
    folder.mkdir(parents=True, exist_ok=True)
    with writing_in(folder):
        if isinstance(dataset, ArrayDataset):
            records, skipped = write_array_patches(dataset.patches, paths[0], folder), ""
        else:
            records, skipped = _extract(dataset, paths, folder, threads)
        write_records(folder, records)
    patches = sum(record.patches for record in records)
    files = len({record.file for record in records if record.patches})
    summary = f"{patches:,} patches from {files:,} file(s) of {dataset.source}. {skipped}".strip()
    logger.info("%s", summary)
    return summary


def _extract(
    dataset: ImageDataset | AudioDataset, paths: Sequence[Path], folder: Path, threads: int
) -> tuple[list[Record], str]:
    # Decoders are imported here, so that each kind of data set needs only its own.
    from threadpoolctl import threadpool_limits

    from crosswire.data.corpus import Corpus

    corpus = Corpus(paths, dataset.kind, threads)
    # Files are the unit of parallel work. Threads within a product could also change its bits.
    with threadpool_limits(1, "blas"):
        if isinstance(dataset, ImageDataset):
            from crosswire.data.image_patches import write_image_patches

            used = write_image_patches(dataset, corpus, folder)
        else:
            from crosswire.data.audio_patches import write_audio_patches

            used = write_audio_patches(dataset, corpus, folder)
    return used + corpus.skipped, corpus.summary()
