"""The costly half of resizing a photo's squares."""

from typing import Any

import numpy as np
from numpy import float32

from crosswire.compute.cpu.jit import kernel


@kernel
def mix_rows(pixels: Any, corners: Any, weights: Any, spans: Any) -> Any:
    """`weights @ square` for the square at each corner, which must lie within `pixels`.

    Each row of `weights` is zero outside its span, so a pixel is read about twice and never copied.
    """
    size, crop = weights.shape
    mixed = np.zeros((len(corners), size, crop), float32)
    for square in range(len(corners)):
        top, left = corners[square, 0], corners[square, 1]
        for row in range(size):
            sums = mixed[square, row]
            for source in range(spans[row, 0], spans[row, 1]):
                weight, line = weights[row, source], pixels[top + source, left : left + crop]
                for column in range(crop):
                    sums[column] += weight * float32(line[column])
    return mixed
