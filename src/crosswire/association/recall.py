"""Give a stored memory a picture or a recording, and write what it recalls."""

import logging
import os
from itertools import count
from pathlib import Path

import numpy as np

from crosswire import compute
from crosswire.association.cues import Picture, perceive
from crosswire.association.memory_file import StoredMemory
from crosswire.association.recalled_files import is_recalled, write_picture, write_sound
from crosswire.association.senses import Sense
from crosswire.association.voice import speak
from crosswire.data.formats import is_kind
from crosswire.data.sources import Unusable, reading
from crosswire.errors import InputError
from crosswire.storage import atomic

logger = logging.getLogger(__name__)


def recall_file(
    model: Path, cue: Path, output: Path | None = None, channel: str | None = None
) -> Path:
    """Write what the other channels recall, side by side in a PNG, and return its path.

    By default that is a new file in the current folder, and the memory chooses the cue's channel.
    Recalled speech is drawn as a spectrogram, or spoken if `output` is a .wav.
    An existing `output` is replaced only if this function wrote it.
    """
    output = output or _unused_name(cue)
    spoken = output.suffix.lower() == ".wav"
    if not spoken and output.suffix.lower() != ".png":
        raise InputError(f"{output}: name a .png file, or a .wav for recalled speech")
    if output.exists() and cue.exists() and output.samefile(cue):
        raise InputError(f"{output} is the input; name another output")
    recalled = recall(model, cue, channel)
    if spoken and "speech" not in recalled:
        raise InputError(f"{output}: what is recalled is a picture, so name a .png file")
    if os.path.lexists(output) and not is_recalled(output):
        raise InputError(f"{output} exists, and is not as recall wrote it; name another output")
    try:
        with atomic(output) as partial, partial.open("wb") as file:
            if spoken:
                write_sound(file, speak(recalled["speech"]))
            else:
                write_picture(file, np.hstack([*recalled.values()]))
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}") from error
    return output


def recall(model: Path, cue: Path, channel: str | None = None) -> dict[str, Picture]:
    """What each other channel recalls from the file `cue`, by the channel's name."""
    stored = StoredMemory.load(model, compute.select("cpu"))
    candidates = _channels_for(cue, stored.senses, channel)
    if not cue.is_file():
        raise InputError(f"{cue} does not exist or is not a file")
    try:
        with reading(cue), cue.open("rb") as file:
            row = perceive(file, stored.senses[candidates[0]]).reshape(1, 1, -1)
    except Unusable as reason:
        raise InputError(f"{cue}: {reason}") from reason
    source = candidates[0]
    if len(candidates) > 1 and stored.router:
        source = int(stored.router(row)[0, 0])
        logger.info("Took %s as a cue for channel %s", cue, stored.senses[source].name)
    return {
        sense.name: stored.memory.recall(row, source, target).reshape(sense.shape)
        for target, sense in enumerate(stored.senses)
        if target != source
    }


def _channels_for(cue: Path, senses: list[Sense], channel: str | None) -> list[int]:
    names = [sense.name.lower() for sense in senses]
    if channel is not None:
        if channel.lower() not in names:
            listed = " and ".join(sense.name for sense in senses)
            raise InputError(f"This memory has the channels {listed}, not {channel}")
        return [names.index(channel.lower())]
    heard = is_kind(cue.name, "audio")
    found = [index for index, sense in enumerate(senses) if (sense.kind == "speech") == heard]
    if not found:
        raise InputError(
            f"{cue} is a recording, but this memory knows only pictures. "
            "results/association/speech/dla_tuned.npz takes both."
        )
    return found


def _unused_name(cue: Path) -> Path:
    names = (Path(f"{cue.stem}-recalled{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
