"""A channel's row as a picture, with values from 0 to 1."""

import numpy as np
from PIL import Image, ImageDraw

from crosswire.association.senses import Sense
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows

SIDE = 64
_FINENESS, _MARGIN = 4, 0.08


def draw(row: Rows, sense: Sense) -> Rows:
    """A pen's path and any trace are drawn as lines, and the rest as shades of grey."""
    layout = Layout(sense.shape, sense.axes)
    if sense.kind == "path":
        points = row.reshape(sense.shape)
        down = points[:, 2] > 0.5 if points.shape[1] > 2 else np.ones(len(points), bool)
        return _lines([points[:, :2]], [down], keep_proportions=True)
    planes = layout.planes(row.reshape(1, -1))[0]
    if layout.is_trace:
        traces = [np.column_stack([np.arange(len(line)), -line]) for line in planes[:, 0]]
        return _lines(
            traces, [np.ones(planes.shape[2], bool)] * len(traces), keep_proportions=False
        )
    grey = planes.mean(0)
    if sense.kind not in ("picture", "values"):
        return np.asarray(grey)
    low, high = min(0, grey.min()), max(1, grey.max())
    return np.asarray((grey - low) / (high - low))


def side_by_side(pictures: list[Rows]) -> Rows:
    """Each is brought to the height of the tallest."""
    height = max(map(len, pictures))
    sizes = ((max(1, round(each.shape[1] * height / len(each))), height) for each in pictures)
    images = map(Image.fromarray, (np.float32(each) for each in pictures))
    nearest = Image.Resampling.NEAREST
    resized = (image.resize(size, nearest) for image, size in zip(images, sizes, strict=True))
    return np.hstack([np.asarray(image, np.float32) for image in resized])


def _lines(lines: list[Rows], downs: list[np.ndarray], keep_proportions: bool) -> Rows:
    """White on black, filling the picture. A piece is drawn if the pen is down at both its ends."""
    points, side = np.vstack(lines), SIDE * _FINENESS
    middle, spans = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0) + 1e-30
    scale = (1 - 2 * _MARGIN) * side / (spans.max() if keep_proportions else spans)
    image = Image.new("L", (side, side))
    for line, down in zip(lines, downs, strict=True):
        placed = (line - middle) * scale + side / 2
        for start in np.flatnonzero(down[:-1] & down[1:]):
            ImageDraw.Draw(image).line(
                placed[start : start + 2].ravel().tolist(), 255, 2 * _FINENESS
            )
    return np.asarray(np.divide(np.array(image.reduce(_FINENESS)), 255), np.float32)
