"""The adjoining patches of one new photo or recording, prepared as a data set's were."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from crosswire.data.rows import Rows, spans
from crosswire.data.sources import reading
from crosswire.settings.datasets import AudioDataset, ImageDataset


def patches_of(path: Path, dataset: ImageDataset | AudioDataset) -> Iterator[Rows]:
    if isinstance(dataset, ImageDataset):
        return _photo_patches(path, dataset)
    return _sound_patches(path, dataset)


def _photo_patches(path: Path, dataset: ImageDataset) -> Iterator[Rows]:
    from crosswire.data.image_patches import grey, photo_patches
    from crosswire.data.images import positions, read_photo

    photo, corners = read_photo(path, dataset.colour), np.zeros((1, 2), np.intp)
    if not dataset.one_patch_a_file:
        height, width = positions(grey(photo), dataset.crop)
        corners = np.mgrid[: height : dataset.crop, : width : dataset.crop].reshape(2, -1).T
    for span in spans(len(corners), dataset.size**2):
        yield photo_patches(dataset, photo, corners[span])


def _sound_patches(path: Path, dataset: AudioDataset) -> Iterator[Rows]:
    from crosswire.data.audio import sound_blocks
    from crosswire.data.spectrogram import Spectrogram, as_patches

    spectrogram, size = Spectrogram.of(dataset), dataset.size
    with reading(path), path.open("rb") as file:
        blocks = sound_blocks(file, spectrogram.rate, spectrogram.max_hz)
        pages: Iterable[Rows] = spectrogram.pages(blocks, size, starts=128 * size)
        for page in [spectrogram.whole(blocks, size)] if dataset.one_patch_a_file else pages:
            yield as_patches(page[: len(page) // size * size].reshape(-1, size, size))
