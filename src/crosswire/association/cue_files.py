"""Which of a memory's channels can take a file, and the row that it becomes there."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from crosswire.association.cues import perceive, resized
from crosswire.association.memory_file import StoredMemory
from crosswire.data.formats import is_kind
from crosswire.data.images import read_grey
from crosswire.data.one_file import patches_of
from crosswire.data.rows import Rows
from crosswire.data.sources import Unusable, reading
from crosswire.errors import InputError
from crosswire.settings.datasets import AudioDataset, ImageDataset

_PREPARED: dict[str, Any] = {"images": ImageDataset, "audio": AudioDataset}


def channels_for(cue: Path, stored: StoredMemory) -> list[int]:
    senses = list(enumerate(stored.senses))
    if _is_array(cue):
        size = _array(cue).size
        if found := [own for own, sense in senses if prod(sense.shape) == size]:
            return found
        shapes = ", ".join(f"{sense.name} has {sense.shape}" for _, sense in senses)
        raise InputError(f"{cue} has {size:,} values, but a cue is one sample: {shapes}")
    medium = "audio" if is_kind(cue.name, "audio") else "images"
    if found := [own for own, _ in senses if _medium(stored, own) == medium]:
        # A written digit is the likelier picture, where no router can tell it from a template.
        return [own for own in found if stored.senses[own].kind == "writing"] or found
    known = {_medium(stored, own) for own, _ in senses}
    raise InputError(
        f"{cue} is a {'recording' if medium == 'audio' else 'picture'}, but this memory knows only "
        + " and ".join(
            {"images": "pictures", "audio": "recordings"}.get(m, ".npy files")
            for m in sorted(known)
        )
    )


def read_cue(cue: Path, stored: StoredMemory, own: int) -> Rows:
    """A .npy holds a sample as the channel's training rows do, with NaN where it is hidden."""
    sense, dataset = stored.senses[own], stored.datasets.get(stored.senses[own].name, {})
    if _is_array(cue):
        return _array(cue)
    if not cue.is_file():
        raise InputError(f"{cue} does not exist or is not a file")
    try:
        if kind := _PREPARED.get(dataset.get("kind", "")):
            return np.asarray(next(patches_of(cue, kind(**dataset, source=str(cue))))[0])
        with reading(cue), cue.open("rb") as file:
            if sense.kind == "picture":
                return _like_the_channel(read_grey(file), stored, own)
            if sense.kind in ("writing", "template", "speech"):
                return perceive(file, sense)
    except Unusable as reason:
        raise InputError(f"{cue}: {reason}") from reason
    raise InputError(f"{cue}: the channel {sense.name} takes a .npy of the shape {sense.shape}")


def _like_the_channel(grey: Rows, stored: StoredMemory, own: int) -> Rows:
    """For an array of pictures, which had no files: in its size and its range of values."""
    channel, shape = stored.memory.channels[own], stored.senses[own].shape
    row = resized(grey, shape).ravel()
    if channel.rbms[0].gaussian:
        raise Unusable("cannot be brought to this channel's units; give a .npy")
    # Binary channels hold marks on a ground, and the ground is the shade that most units have.
    dark = (
        np.median(channel.generate(channel.encode(0 * row[None, None]))) < channel.spread.item() / 2
    )
    return np.asarray((row if (np.median(row) < 0.5) == dark else 1 - row) * channel.spread.item())


def _medium(stored: StoredMemory, own: int) -> str:
    sense = stored.senses[own]
    if stored.datasets.get(sense.name, {}).get("kind") == "images":
        return "images"
    media = {"writing": "images", "template": "images", "picture": "images"}
    return (media | {"speech": "audio", "sound": "audio"}).get(sense.kind, "array")


def _is_array(cue: Path) -> bool:
    return cue.suffix.lower() == ".npy"


def _array(cue: Path) -> Rows:
    try:
        return np.asarray(np.load(cue), np.float32)
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"{cue} is not a .npy of numbers: {error}") from error
