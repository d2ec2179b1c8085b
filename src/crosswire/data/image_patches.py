"""Patches of photos: split by group or picture, with an equal share from each file."""

from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.data.corpus import Corpus
from crosswire.data.dealing import Fields, deal_items, first_of_each, members_of, require_classes
from crosswire.data.fields import file_fields
from crosswire.data.images import Photo, crops, positions, read_photo, thumbnail
from crosswire.data.layout import Layout, resampler
from crosswire.data.origins import Origins, Record
from crosswire.data.pictures import Fingerprints, fingerprint, picture_groups
from crosswire.data.row_tables import line, write_repeated
from crosswire.data.rows import Rows, spans, write_rows
from crosswire.data.splits import draws, row_order, source_order, split_sizes, write_example
from crosswire.settings.datasets import ImageDataset

Plan = dict[str, dict[str, int]]  # split -> digest -> patches
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Cut(NamedTuple):
    """What is kept of a decoded photo."""

    patches: Rows
    fingerprint: Fingerprints


def write_image_patches(dataset: ImageDataset, corpus: Corpus, folder: Path) -> Origins:
    """Write the three splits. They are what they would be without the unusable files."""
    plan, cuts, lines = _plan_and_cut(dataset, corpus)
    used = [(digest, split, n) for split, shares in plan.items() for digest, n in shares.items()]
    corpus.skip_unused({digest for digest, _, _ in used})

    width = prod(dataset.shape)
    orders = {split: row_order(sum(shares.values())) for split, shares in plan.items()}
    for split, shares in plan.items():
        rows = [row for digest, count in shares.items() for row in cuts[digest].patches[:count]]
        chunks = (
            np.concatenate([rows[index] for index in orders[split][span].tolist()])
            for span in spans(len(rows), width)
        )
        write_rows(folder / f"{split}.npy", (len(rows), width), chunks)
        write_repeated(folder, split, [lines[d] for d in shares], [*shares.values()], orders[split])
    first = next(iter(plan["train"]))
    write_example(folder, corpus.read({first}, partial(_example, dataset))[first])
    Layout(dataset.shape, "cyx" if dataset.colour else "yx").save(folder)
    counts = list(plan["train"].values())
    return Origins(
        records=[Record(corpus.names[digest], split, count) for digest, split, count in used],
        train=np.repeat(np.arange(len(counts), dtype=np.int32), counts)[orders["train"]],
        marks=np.array([cuts[digest].fingerprint for digest, _, _ in used]),
    )


def photo_patches(dataset: ImageDataset, photo: Photo, corners: NDArray[np.intp]) -> Rows:
    """The patches at `corners`, or with `crop: whole` the one that shows all of the photo."""
    planes = photo.pixels if dataset.colour else photo.pixels[None]
    if dataset.one_patch_a_file:
        down, across = (resampler(length, dataset.size) for length in planes.shape[1:])
        whole = [down @ plane.astype(np.float32) @ across.T for plane in planes]
        return np.divide(whole, photo.white, dtype=np.float32).clip(0, 1).reshape(1, -1)
    cut = [
        crops(Photo(plane, photo.white), corners, dataset.crop, dataset.size) for plane in planes
    ]
    return np.hstack(cut) if dataset.colour else cut[0]


def grey(photo: Photo) -> Photo:
    if photo.pixels.ndim == 2:
        return photo
    return Photo(
        np.einsum("c,cyx->yx", _LUMA, photo.pixels, dtype=np.float32, casting="unsafe"), photo.white
    )


def _plan_and_cut(
    dataset: ImageDataset, corpus: Corpus
) -> tuple[Plan, dict[str, Cut], dict[str, str]]:
    """Decode every photo, needed or not, as the splits depend on which are unusable or copies.

    That shows only on decoding, and then changes the others' shares. A few spare patches from
    each usually cover that without decoding anything twice.
    """
    digests = list(corpus.names)
    order = [digests[index] for index in source_order(digests)]
    guess = _plan(dataset, order, np.arange(len(order)), Fields()) if len(order) >= 3 else {}
    counts = dict.fromkeys(order, 0) | _lacking(guess, {})
    cuts = corpus.read(counts, partial(_cut, dataset, counts))
    corpus.require_most()
    order = [digest for digest in order if digest in cuts]
    copies = picture_groups(np.array([cuts[digest].fingerprint for digest in order]))
    if len(np.unique(copies)) < 3:
        raise corpus.refusal("at least 3 different pictures")
    names = [corpus.names[digest] for digest in order]
    fields = file_fields(dataset, names, corpus.every_name)
    plan = _plan(dataset, order, copies, fields)
    if counts := _lacking(plan, cuts):
        for digest in counts:
            del cuts[digest]  # to free their memory first
        cuts |= corpus.read(counts, partial(_cut, dataset, counts))
    lines = {d: line(names[i], fields, i, names[copies[i]]) for i, d in enumerate(order)}
    return plan, cuts, lines


def _plan(
    dataset: ImageDataset, order: list[str], copies: NDArray[np.intp], fields: Fields
) -> Plan:
    """Deal whole pictures, and only then share out each split's patches among its files."""
    members, totals = members_of(deal_items(copies, fields), fields), split_sizes(dataset.patches)
    if dataset.one_patch_a_file:
        totals = {
            split: len(items) for split, items in first_of_each(members, dataset.patches).items()
        }
    require_classes(fields, members["train"][: totals["train"]])
    plan: Plan = {}
    for split, total in totals.items():
        items = members[split][:total]
        each, extra = divmod(total, len(items))
        plan[split] = {order[item]: each + (rank < extra) for rank, item in enumerate(items)}
    return plan


def _lacking(plan: Plan, cuts: dict[str, Cut]) -> dict[str, int]:
    """The photos that have too few patches so far, and how many to cut from each."""
    return {
        digest: count + count // 32
        for shares in plan.values()
        for digest, count in shares.items()
        if digest not in cuts or len(cuts[digest].patches) < count
    }


def _corners(dataset: ImageDataset, photo: Photo, digest: str, count: int) -> NDArray[np.intp]:
    return draws(
        digest, count, (1, 1) if dataset.one_patch_a_file else positions(photo, dataset.crop)
    )


def _cut(dataset: ImageDataset, counts: dict[str, int], digest: str, file: IO[bytes]) -> Cut:
    photo = read_photo(file, colour=dataset.colour)
    shades = grey(photo)
    corners, mark = _corners(dataset, shades, digest, counts[digest]), fingerprint(*shades)
    return Cut(photo_patches(dataset, photo, corners), mark)


def _example(dataset: ImageDataset, digest: str, file: IO[bytes]) -> dict[str, Any]:
    photo = read_photo(file, colour=dataset.colour)
    shades = grey(photo)
    corners, picture = _corners(dataset, shades, digest, 1), thumbnail(shades)
    sides = shades.pixels.shape[::-1] if dataset.one_patch_a_file else (dataset.crop, dataset.crop)
    return {
        "patch": photo_patches(dataset, photo, corners)[0],
        "picture": picture,
        "box": picture.shape[1] / shades.pixels.shape[1] * np.array([*corners[0, ::-1], *sides]),
    }
