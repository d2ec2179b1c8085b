"""The one small autoencoder behind Figure 3, which shows the method on familiar data."""

import numpy as np
from numpy.typing import NDArray

from crosswire import compute
from crosswire.data.digits import Digits
from crosswire.models.stack import Stack, initial_weights
from crosswire.models.trainer import Trainer
from crosswire.settings.transfer import TrainingSettings

_SETTINGS = TrainingSettings(
    hidden=(100,), learning_rate=(0.1,), loss="cross_entropy", tied=True, init_gain=1
)
_MOST_DIGITS, _EPOCHS, _SEEDS = 5000, 15, [0]


def learn_filters(digits: Digits) -> NDArray[np.float32]:
    """The trained encoder's weights, (pixels, units)."""
    backend = compute.select("cpu")
    rows = digits.rows(np.arange(min(len(digits.labels), _MOST_DIGITS)))
    weights = initial_weights(rows.shape[1], _SETTINGS, _SEEDS)
    stack = Stack.from_weights(backend, weights, _SETTINGS, "sigmoid", _SEEDS)
    trainer = Trainer(backend, _SETTINGS, _SEEDS, train=rows, valid=rows[:1])
    for epoch in range(_EPOCHS):
        trainer.epoch(stack, 0, epoch)
    return np.asarray(stack.weights()[0].encoder[0])
