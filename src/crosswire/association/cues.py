"""A user's picture or recording, made to look like a channel's training examples."""

from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from crosswire.association.senses import Sense, Shape
from crosswire.association.templates import TEMPLATES
from crosswire.data.digits import shades
from crosswire.data.images import read_grey
from crosswire.data.sources import Unusable
from crosswire.data.spoken import word_picture

Picture = NDArray[np.float32]

_WORKING_SIDE = 400
_DIGIT_SHARE = 20 / 28  # of a picture's side, as in MNIST
_STROKE = 0.07  # half the width of a typical MNIST stroke, over the digit's size


def perceive(file: IO[bytes], sense: Sense) -> Picture:
    if sense.kind == "speech":
        return shades(word_picture(file))
    grey = read_grey(file)
    if np.ptp(grey) < 0.1:
        raise Unusable("blank")
    if sense.kind == "template":
        # A template touches its border, so the border cannot tell ink from paper.
        cells = resized(grey, sense.shape)
        return min(cells, 1 - cells, key=lambda ink: abs(TEMPLATES - ink).sum((1, 2)).min())
    if grey.shape == sense.shape and np.median(grey) == 0:
        return grey
    return _centred(_ink(grey), sense.shape)


def _ink(grey: Picture) -> Picture:
    """Strokes as 1 on 0, whatever their shade and however unevenly the paper is lit."""
    scale = min(1, _WORKING_SIDE / max(grey.shape))
    grey = resized(grey, (max(1, round(scale * len(grey))), max(1, round(scale * grey.shape[1]))))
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
    canvas[:height, :width] = resized(ink, (height, width))
    shift = np.rint(np.divide(shape, 2) - ndimage.center_of_mass(canvas))
    return np.asarray(ndimage.shift(canvas, shift, order=0), np.float32)


def resized(picture: Picture, shape: Shape) -> Picture:
    return np.array(Image.fromarray(picture).resize(list(shape[::-1]), Image.Resampling.BOX))
