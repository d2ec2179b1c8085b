"""Give a stored memory a picture or a recording, and write what it recalls."""

import logging
from itertools import count
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from crosswire import compute
from crosswire.association.memory_file import StoredMemory
from crosswire.association.senses import Sense, Shape
from crosswire.association.templates import TEMPLATES
from crosswire.association.voice import speak
from crosswire.data.digits import shades
from crosswire.data.formats import is_kind
from crosswire.data.images import read_grey
from crosswire.data.sources import Unusable, reading
from crosswire.data.spoken import RATE, word_picture
from crosswire.errors import InputError
from crosswire.storage import atomic

logger = logging.getLogger(__name__)

Picture = NDArray[np.float32]

_ZOOM = 8
_WORKING_SIDE = 400
_DIGIT_SHARE = 20 / 28  # of a picture's side, as in MNIST
_STROKE = 0.07  # half the width of a typical MNIST stroke, over the digit's size


def recall_file(
    model: Path, cue: Path, output: Path | None = None, channel: str | None = None
) -> Path:
    """Write what the other channels recall, side by side in a PNG, and return its path.

    By default that is a new file in the current folder, and the memory chooses the cue's channel.
    Recalled speech is drawn as a spectrogram, or spoken if `output` is a .wav.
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
    try:
        with atomic(output) as partial, partial.open("wb") as file:
            if spoken:
                soundfile.write(file, speak(recalled["speech"]), RATE, format="WAV")
            else:
                pixels = np.rint(255 * np.hstack([*recalled.values()]).clip(0, 1)).astype(np.uint8)
                Image.fromarray(pixels.repeat(_ZOOM, 0).repeat(_ZOOM, 1)).save(file, "PNG")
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
            row = _perceive(file, stored.senses[candidates[0]]).reshape(1, 1, -1)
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


def _perceive(file: IO[bytes], sense: Sense) -> Picture:
    """The file as the channel's training examples look."""
    if sense.kind == "speech":
        return shades(word_picture(file))
    grey = read_grey(file)
    if np.ptp(grey) < 0.1:
        raise Unusable("blank")
    if sense.kind == "template":
        # A template touches its border, so the border cannot tell ink from paper.
        cells = _resize(grey, sense.shape)
        return min(cells, 1 - cells, key=lambda ink: abs(TEMPLATES - ink).sum((1, 2)).min())
    if grey.shape == sense.shape and np.median(grey) == 0:
        return grey
    return _centred(_ink(grey), sense.shape)


def _ink(grey: Picture) -> Picture:
    """Strokes as 1 on 0, whatever their shade and however unevenly the paper is lit."""
    scale = min(1, _WORKING_SIDE / max(grey.shape))
    grey = _resize(grey, (max(1, round(scale * len(grey))), max(1, round(scale * grey.shape[1]))))
    span = max(grey.shape) // 2 + 1
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    if np.median(border) < (grey.min() + grey.max()) / 2:
        grey = 1 - grey
    ink = ndimage.black_tophat(grey, span, mode="nearest")
    if ink.max() < 0.1:
        raise Unusable("shows no strokes")
    ink = np.clip(2 * ink / ink.max() - 0.5, 0, 1)
    # Specks would widen the digit's box.
    parts, _ = ndimage.label(ink > 0, np.ones((3, 3)))
    mass = np.bincount(parts.ravel(), ink.ravel())
    return np.asarray(ink * (mass >= 0.05 * mass.max())[parts], np.float32)


def _centred(ink: Picture, shape: Shape) -> Picture:
    """Thickened, scaled and centred by its mass, as MNIST's digits are."""
    ink = ink[ndimage.find_objects((ink > 0).astype(np.uint8))[0]]
    size = max(ink.shape)
    depth = ndimage.distance_transform_edt(np.pad(ink > 0.5, 1))
    # Across a stroke, the depth averages half the half-width.
    missing = max(0, round(_STROKE * size - 2 * (depth[depth > 0].mean() - 0.5)))
    ink = np.pad(ink, missing)
    if missing:
        ink = np.maximum(ink, ndimage.distance_transform_edt(ink < 0.5) <= missing)
    scale = _DIGIT_SHARE * min(np.divide(shape, ink.shape))
    height, width = (max(1, round(scale * side)) for side in ink.shape)
    canvas = np.zeros(shape, np.float32)
    canvas[:height, :width] = _resize(ink, (height, width))
    shift = np.rint(np.divide(shape, 2) - ndimage.center_of_mass(canvas))
    return np.asarray(ndimage.shift(canvas, shift, order=0), np.float32)


def _resize(picture: Picture, shape: Shape) -> Picture:
    return np.array(Image.fromarray(picture).resize(shape[::-1], Image.Resampling.BOX))


def _unused_name(cue: Path) -> Path:
    names = (Path(f"{cue.stem}-recalled{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    return next(name for name in names if not name.exists())
