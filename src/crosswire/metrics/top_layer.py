"""The top layer's own loss on its masked input."""

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array
from crosswire.models.learner import Examples, Learner


def errors(learner: Learner, test: Array) -> NDArray[np.float64]:
    return learner.loss(learner.depth - 1, Examples(test))
