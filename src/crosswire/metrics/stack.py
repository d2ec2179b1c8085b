"""The squared error of encoding to the top under training's masks, and decoding to the bottom."""

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array
from crosswire.models.learner import Learner


def errors(learner: Learner, test: Array) -> NDArray[np.float64]:
    return learner.error(test, masked=True)
