"""From a source to train.npy, test.npy, valid.npy and the tables of their origins."""

import logging
from collections.abc import Sequence
from pathlib import Path

from crosswire.data.arrays import write_array_patches
from crosswire.data.idx import holds_idx
from crosswire.data.origins import Origins, write_origins
from crosswire.data.scratch import writing_in
from crosswire.settings.datasets import (
    ArrayDataset,
    AudioDataset,
    ImageDataset,
    SignalDataset,
    SourcedDataset,
)

logger = logging.getLogger(__name__)


def write_patches(
    dataset: SourcedDataset, paths: Sequence[Path], folder: Path, threads: int = 1
) -> None:
    """Write a data set's unwhitened splits from the files at `paths`."""
    folder.mkdir(parents=True, exist_ok=True)
    with writing_in(folder):
        if isinstance(dataset, ArrayDataset) or (
            isinstance(dataset, ImageDataset) and holds_idx(paths)
        ):
            origins = write_array_patches(dataset, paths, folder)
            write_origins(folder, origins, [])
        else:
            origins = _extract(dataset, paths, folder, threads)
    logger.info(
        f"{sum(record.patches for record in origins.records):,} patches from "
        f"{len({record.file for record in origins.records if record.patches}):,} file(s) of "
        f"{dataset.source}."
    )


def _extract(
    dataset: ImageDataset | AudioDataset | SignalDataset,
    paths: Sequence[Path],
    folder: Path,
    threads: int,
) -> Origins:
    # Decoders are imported here, so that each kind of data set needs only its own.
    from threadpoolctl import threadpool_limits

    from crosswire.data.corpus import Corpus

    # Small tables are mostly Python's work, at which threads would only wait for each other.
    corpus = Corpus(paths, dataset.kind, 1 if dataset.kind == "signals" else threads, dataset.table)
    # Files are the unit of parallel work. Threads within a product could also change its bits.
    with threadpool_limits(1, "blas"):
        if isinstance(dataset, ImageDataset):
            from crosswire.data.image_patches import write_image_patches

            origins = write_image_patches(dataset, corpus, folder)
        elif isinstance(dataset, AudioDataset):
            from crosswire.data.audio_patches import write_audio_patches

            origins = write_audio_patches(dataset, corpus, folder)
        else:
            from crosswire.data.signal_patches import write_signal_patches

            origins = write_signal_patches(dataset, corpus, folder)
    write_origins(folder, origins, corpus.skipped)
    if corpus.skipped:
        logger.warning(corpus.summary())
    return origins
