"""Give a stored memory some files as cues, and write what it recalls."""

import logging
import os
from collections.abc import Sequence
from itertools import count, zip_longest
from pathlib import Path

import numpy as np

from crosswire import compute
from crosswire.association.answers import Recalled, answer, channel_number
from crosswire.association.cue_files import channels_for, read_cue
from crosswire.association.drawing import draw, side_by_side
from crosswire.association.memory_file import StoredMemory
from crosswire.association.recalled_files import is_recalled, write_picture, write_sound
from crosswire.association.voice import speak
from crosswire.data.rows import Rows
from crosswire.errors import InputError
from crosswire.storage import atomic

logger = logging.getLogger(__name__)

Cues = str | Path | Sequence[str | Path]
Channels = str | Sequence[str] | None


def recall_file(
    model: Path, cue: Cues, output: Path | None = None, channel: Channels = None
) -> Path:
    """Write what the other channels recall, side by side in a PNG, and return its path.

    By default that is a new file in the current folder, and the memory chooses each cue's channel.
    Recalled speech is drawn as a spectrogram, or spoken if `output` is a .wav. A .npz gets the
    values. An existing `output` is replaced only if it is a picture or sound that this wrote.
    """
    cues = _paths(cue)
    output = output or _unused_name(cues[0])
    if (suffix := output.suffix.lower()) not in (".png", ".wav", ".npz"):
        raise InputError(f"{output}: name a .png or .npz file, or a .wav for recalled speech")
    if output.exists() and any(each.exists() and output.samefile(each) for each in cues):
        raise InputError(f"{output} is the input; name another output")
    stored = StoredMemory.load(model, compute.select("cpu"))
    recalled = {name: rows[0] for name, rows in _recalled(stored, cues, channel).values.items()}
    senses = [sense for sense in stored.senses if sense.name in recalled]
    words = [recalled[sense.name] for sense in senses if sense.kind == "speech"]
    if suffix == ".wav" and not words:
        raise InputError(f"{output}: what is recalled is no spoken digit, so name a .png file")
    if os.path.lexists(output) and not is_recalled(output):
        raise InputError(f"{output} exists, and is not as recall wrote it; name another output")
    try:
        with atomic(output) as partial, partial.open("wb") as file:
            if suffix == ".wav":
                write_sound(file, speak(words[0]))
            elif suffix == ".npz":
                np.savez(file, allow_pickle=False, **recalled)
            else:
                write_picture(file, side_by_side([draw(recalled[s.name], s) for s in senses]))
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}") from error
    return output


def recall(model: Path, cue: Cues, channel: Channels = None) -> dict[str, Rows]:
    """What each other channel recalls from one file or several, by the channel's name."""
    stored = StoredMemory.load(model, compute.select("cpu"))
    found = _recalled(stored, _paths(cue), channel)
    return {name: rows[0] for name, rows in found.values.items()}


def _recalled(stored: StoredMemory, cues: Sequence[Path], channel: Channels) -> Recalled:
    names = [channel] if isinstance(channel, str) else list(channel or ())
    if names and len(names) != len(cues):
        raise InputError("give --channel once for each input, in their order, or not at all")
    given: dict[str, Rows] = {}
    for cue, name in zip_longest(cues, names):
        candidates = [channel_number(stored, name)] if name else channels_for(cue, stored)
        row, source = read_cue(cue, stored, candidates[0]), candidates[0]
        if len(candidates) > 1:
            if not stored.router:
                listed = " or ".join(stored.senses[own].name for own in candidates)
                raise InputError(f"{cue} could be for {listed}; say which with --channel")
            source = int(stored.router(np.nan_to_num(row).reshape(1, 1, -1))[0, 0])
            logger.info("Took %s as a cue for channel %s", cue, stored.senses[source].name)
        if (name := stored.senses[source].name) in given:
            raise InputError(f"{cue} is a second cue for channel {name}")
        given[name] = row.reshape(1, -1)
    found = answer(stored, given)
    if not found.values:
        raise InputError("Every channel has a whole cue, so there is nothing to recall")
    if not found.familiar[0]:
        logger.warning("This is unlike anything that the memory learnt, so do not trust its answer")
    if stored.norms:
        logger.info("Confidence: %.2f", found.confidence[0])
    return found


def _paths(cue: Cues) -> list[Path]:
    return list(map(Path, [cue] if isinstance(cue, str | Path) else cue))


def _unused_name(cue: Path) -> Path:
    names = (Path(f"{cue.stem}-recalled{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
