"""Trains a stack an epoch of one layer at a time, and keeps the codes that upper layers need."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crosswire.compute.backend import Array, Backend
from crosswire.errors import InputError
from crosswire.models.autoencoder import Autoencoder
from crosswire.models.stack import Stack
from crosswire.murmur import murmur_order
from crosswire.settings.transfer import TrainingSettings


class _Codes:
    """A data set as each layer receives it, kept until a layer below has learned."""

    def __init__(self, data: Array) -> None:
        self.inputs = [data]
        self.made_by: list[tuple[Autoencoder, int]] = []

    def entering(self, stack: Stack, depth: int) -> Array:
        for below, layer in enumerate(stack.layers[:depth]):
            if self.made_by[below : below + 1] != [(layer, layer.revision)]:
                del self.made_by[below:], self.inputs[below + 1 :]
                self.inputs.append(layer.encode(self.inputs[below]))
                self.made_by.append((layer, layer.revision))
        return self.inputs[depth]


class Trainer:
    """Trains stacks on one data set, given as (samples, units), an epoch of one layer at a time.

    An epoch is `epoch_rows` rows, by default all of them. Each goes on where the one before it
    stopped, and epoch number `first_epoch` starts at the first row of the order.
    """

    def __init__(
        self,
        backend: Backend,
        settings: TrainingSettings,
        seeds: Sequence[int],
        train: Array,
        valid: Array,
        epoch_rows: int | None = None,
        first_epoch: int = 0,
    ) -> None:
        self.backend, self.settings, self.seeds = backend, settings, seeds
        self.train, self.valid = (_Codes(backend.array(data)[None]) for data in (train, valid))
        self.orders = np.array([murmur_order(range(len(train)), seed) for seed in seeds], np.int32)
        self.epoch_rows, self.first_epoch = epoch_rows or len(train), first_epoch

    def order(self, epoch: int) -> NDArray[np.int32]:
        """(seeds, epoch_rows): the rows that an epoch visits."""
        places = (epoch - self.first_epoch) * self.epoch_rows + np.arange(self.epoch_rows)
        return self.orders[:, places % self.orders.shape[1]].copy(order="C")

    def epoch(self, stack: Stack, depth: int, epoch: int) -> NDArray[np.float64]:
        """Train layer `depth` for its epoch number `epoch`, both counted from 0.

        Returns (seeds, 2): the mean loss while training, and that on the validation data after.
        """
        rate = self.settings.learning_rates[depth]
        training = stack.layers[depth].train_epoch(
            self.train.entering(stack, depth),
            self.backend.array(self.order(epoch), np.int32),
            self.backend.keys(self.seeds, "train", depth, epoch),
            self.settings.batch_size,
            rate,
        )
        with np.errstate(over="ignore", invalid="ignore"):
            validation = stack.layer_loss(depth, self.valid.entering(stack, depth))
        losses = np.stack([self.backend.host(training), validation], -1)
        if not np.isfinite(losses).all():
            raise InputError(
                f"The loss of layer {depth + 1} became NaN or infinite in its epoch {epoch + 1} at "
                f"learning rate {rate:g}. Lower learning_rate for that layer."
            )
        return losses
