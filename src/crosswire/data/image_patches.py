"""Patches of photos: split by file, with an equal share from each."""

from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from crosswire.data.corpus import Corpus
from crosswire.data.images import crops, positions, read_photo, thumbnail
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable
from crosswire.data.splits import (
    Record,
    deal,
    draws,
    row_order,
    source_order,
    split_sizes,
    write_example,
)
from crosswire.settings.datasets import ImageDataset

Plan = dict[str, dict[str, int]]  # split -> digest -> patches


def write_image_patches(dataset: ImageDataset, corpus: Corpus, folder: Path) -> list[Record]:
    """Write the three splits. They are what they would be without the unusable files.

    A photo proves unusable only when decoded, and the others' shares then grow. A few spare
    patches from each usually cover that without decoding anything twice.
    """
    digests = list(corpus.names)
    order = [digests[index] for index in source_order(digests)]
    cut: dict[str, Rows] = {}
    while True:
        order = [digest for digest in order if digest in corpus.names]
        if len(order) < 3:
            corpus.read(set(order) - set(cut), partial(_cut, dataset, dict.fromkeys(order, 0)))
            raise corpus.refusal("at least 3")
        plan = _plan(order[: dataset.patches], dataset.patches)
        short = {
            digest: count + count // 32
            for shares in plan.values()
            for digest, count in shares.items()
            if len(cut.get(digest, ())) < count
        }
        if not short:
            break
        for digest in short:
            cut.pop(digest, None)
        cut |= corpus.read(short, partial(_cut, dataset, short))
    for digest in order[dataset.patches :]:
        corpus.skip(digest, "not needed, as there are more photos than patches")

    width = dataset.size**2
    for split, shares in plan.items():
        rows = [row for digest, count in shares.items() for row in cut[digest][:count]]
        stored = row_order(len(rows))
        chunks = (
            np.concatenate([rows[index] for index in stored[span].tolist()])
            for span in spans(len(rows), width)
        )
        write_rows(folder / f"{split}.npy", (len(rows), width), chunks)
    first = order[0]
    write_example(folder, corpus.read({first}, partial(_example, dataset))[first])
    return [
        Record(corpus.names[digest], split, count)
        for split, shares in plan.items()
        for digest, count in shares.items()
    ]


def _plan(order: list[str], patches: int) -> Plan:
    plan: Plan = {}
    for split, members in deal(np.arange(len(order))).items():
        each, extra = divmod(split_sizes(patches)[split], len(members))
        plan[split] = {order[member]: each + (rank < extra) for rank, member in enumerate(members)}
    return plan


def _cut(dataset: ImageDataset, counts: dict[str, int], digest: str, file: IO[bytes]) -> Rows:
    photo = read_photo(file)
    corners = draws(digest, counts[digest], positions(photo, dataset.crop))
    if photo.pixels.min() == photo.pixels.max():
        raise Unusable("blank")
    return crops(photo, corners, dataset.crop, dataset.size)


def _example(dataset: ImageDataset, digest: str, file: IO[bytes]) -> dict[str, Any]:
    photo = read_photo(file)
    corners = draws(digest, 1, positions(photo, dataset.crop))
    (top, left), picture = corners[0], thumbnail(photo)
    scale = picture.shape[1] / photo.pixels.shape[1]
    return {
        "patch": crops(photo, corners, dataset.crop, dataset.size)[0],
        "picture": picture,
        "box": scale * np.array([left, top, dataset.crop, dataset.crop]),
    }
