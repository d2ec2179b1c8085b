"""The one small autoencoder behind Figure 3, which shows the method on familiar data."""

import numpy as np
from numpy.typing import NDArray

from crosswire import compute
from crosswire.data.digits import Digits
from crosswire.learners.stack import Stack
from crosswire.models.learner import Design
from crosswire.models.trainer import examples, train_phase
from crosswire.settings.training import TrainingSettings

_SETTINGS = TrainingSettings(
    hidden=(100,), learning_rate=(0.1,), loss="cross_entropy", tied=True, init_gain=1
)
_MOST_DIGITS, _EPOCHS = 5000, 15


def learn_filters(digits: Digits) -> NDArray[np.float32]:
    """The trained encoder's weights, (pixels, units)."""
    backend = compute.select("cpu")
    rows = digits.rows(np.arange(min(len(digits.labels), _MOST_DIGITS)))
    stack = Stack(backend, Design(_SETTINGS, "layerwise", (0,), rows.shape[1:], "sigmoid"))
    train_phase(stack, range(_EPOCHS), examples(backend, rows))
    return np.asarray(stack.layers[0].weights.encoder[0])
