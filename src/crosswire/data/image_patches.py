"""Patches of photos: split by picture, with an equal share from each file."""

from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.corpus import Corpus
from crosswire.data.images import crops, positions, read_photo, thumbnail
from crosswire.data.origins import Origins, Record
from crosswire.data.pictures import Fingerprints, fingerprint, picture_groups
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.sources import Unusable
from crosswire.data.splits import (
    SPLITS,
    deal_groups,
    draws,
    row_order,
    source_order,
    split_sizes,
    write_example,
)
from crosswire.settings.datasets import ImageDataset

Plan = dict[str, dict[str, int]]  # split -> digest -> patches


class Cut(NamedTuple):
    """What is kept of a decoded photo."""

    patches: Rows
    fingerprint: Fingerprints


def write_image_patches(dataset: ImageDataset, corpus: Corpus, folder: Path) -> Origins:
    """Write the three splits. They are what they would be without the unusable files."""
    plan, cuts = _plan_and_cut(dataset, corpus)
    used = [(digest, split, n) for split, shares in plan.items() for digest, n in shares.items()]
    for digest in corpus.names.keys() - {digest for digest, _, _ in used}:
        corpus.skip(digest, Unusable("not needed, as there are more photos than patches"))

    width = dataset.size**2
    orders = {split: row_order(sum(shares.values())) for split, shares in plan.items()}
    for split, shares in plan.items():
        rows = [row for digest, count in shares.items() for row in cuts[digest].patches[:count]]
        chunks = (
            np.concatenate([rows[index] for index in orders[split][span].tolist()])
            for span in spans(len(rows), width)
        )
        write_rows(folder / f"{split}.npy", (len(rows), width), chunks)
    first = next(iter(plan["train"]))
    write_example(folder, corpus.read({first}, partial(_example, dataset))[first])
    counts = list(plan["train"].values())
    return Origins(
        records=[Record(corpus.names[digest], split, count) for digest, split, count in used],
        train=np.repeat(np.arange(len(counts), dtype=np.int32), counts)[orders["train"]],
        marks=np.array([cuts[digest].fingerprint for digest, _, _ in used]),
    )


def _plan_and_cut(dataset: ImageDataset, corpus: Corpus) -> tuple[Plan, dict[str, Cut]]:
    """Decode every photo, needed or not, as the splits depend on which are unusable or copies.

    That shows only on decoding, and then changes the others' shares. A few spare patches from
    each usually cover that without decoding anything twice.
    """
    digests = list(corpus.names)
    order = [digests[index] for index in source_order(digests)]
    guess = _plan(order, np.arange(len(order)), dataset.patches) if len(order) >= 3 else {}
    counts = dict.fromkeys(order, 0) | _lacking(guess, {})
    cuts = corpus.read(counts, partial(_cut, dataset, counts))
    order = [digest for digest in order if digest in cuts]
    groups = picture_groups(np.array([cuts[digest].fingerprint for digest in order]))
    if len(np.unique(groups)) < 3:
        raise corpus.refusal("at least 3 different pictures")
    plan = _plan(order, groups, dataset.patches)
    if counts := _lacking(plan, cuts):
        for digest in counts:
            del cuts[digest]  # to free their memory first
        cuts |= corpus.read(counts, partial(_cut, dataset, counts))
    return plan, cuts


def _plan(order: list[str], groups: NDArray[np.intp], patches: int) -> Plan:
    """Deal whole pictures, and only then share out each split's patches among its files."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    numbers = deal_groups(sizes)[places]
    plan: Plan = {}
    for split, total in split_sizes(patches).items():
        members = np.flatnonzero(numbers == SPLITS.index(split))[:total]
        each, extra = divmod(total, len(members))
        plan[split] = {order[member]: each + (rank < extra) for rank, member in enumerate(members)}
    return plan


def _lacking(plan: Plan, cuts: dict[str, Cut]) -> dict[str, int]:
    """The photos that have too few patches so far, and how many to cut from each."""
    return {
        digest: count + count // 32
        for shares in plan.values()
        for digest, count in shares.items()
        if digest not in cuts or len(cuts[digest].patches) < count
    }


def _cut(dataset: ImageDataset, counts: dict[str, int], digest: str, file: IO[bytes]) -> Cut:
    photo = read_photo(file)
    corners = draws(digest, counts[digest], positions(photo, dataset.crop))
    mark = fingerprint(*photo)
    return Cut(crops(photo, corners, dataset.crop, dataset.size), mark)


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
