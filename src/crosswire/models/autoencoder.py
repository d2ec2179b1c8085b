"""One layer of a stack, which learns as a denoising autoencoder (Vincent et al. 2008) or an RBM."""

from collections.abc import Sequence

import numpy as np

from crosswire.compute.backend import Array, Backend, Denoiser, Loss
from crosswire.models.masked import MaskedTraining, masks
from crosswire.models.network import Layer, Network
from crosswire.models.optimisers import Optimiser
from crosswire.models.rbm import RBM
from crosswire.models.stack import Weights

_ROWS_FOR_AN_RBMS_LOSS = 1000


class Autoencoder:
    """Masks its input, encodes it and decodes it. Signals are (seeds, samples, units)."""

    def __init__(
        self,
        backend: Backend,
        layers: Sequence[Layer],
        corruption: float,
        loss: Loss,
        scale_unmasked: bool = True,
    ) -> None:
        self.backend, self.network = backend, Network(backend, list(layers))
        self.encoder, self.decoder = layers
        self.weights = Weights(*self.encoder[:2], *self.decoder[:2])
        self.corruption, self.objective = corruption, loss
        # Scaled by the share that a mask keeps, a whole input gives the sums seen in training.
        self.unmasked_scale = np.float32(1 - corruption if scale_unmasked else 1)
        self._codes: dict[int, tuple[Array, Array]] = {}

    def mask(self, keys: Array) -> Array | None:
        return masks(self.backend, keys, self.weights.encoder.shape[1], self.corruption)

    def encode(self, inputs: Array, keys: Array | None = None) -> Array:
        """The code of `inputs`, masked by row `keys` if there are any."""
        if keys is not None:
            return Network(self.backend, [self.encoder])(inputs, [self.mask(keys)])
        scaled = self.encoder._replace(weights=self.encoder.weights * self.unmasked_scale)
        return Network(self.backend, [scaled])(inputs)

    def kept_code(self, split: Array) -> Array:
        """The code of a whole split, which is kept until `forget_codes`."""
        if id(split) not in self._codes:
            self._codes[id(split)] = split, self.encode(split)
        return self._codes[id(split)][1]

    def forget_codes(self) -> None:
        self._codes.clear()

    def decode(self, code: Array) -> Array:
        return Network(self.backend, [self.decoder])(code)

    def loss(self, inputs: Array, keys: Array) -> Array:
        """(seeds, samples): the loss of reconstructing `inputs` from their masked selves."""
        return self.network.loss(inputs, inputs, self.objective, [self.mask(keys)])

    def train(
        self,
        data: Array,
        order: Array,
        keys: Array,
        batch_size: int,
        rate: float,
        optimiser: Optimiser,
    ) -> Array:
        """Visit the rows of `data` in `order`, and return each seed's summed loss."""
        task = MaskedTraining(
            self.network, [self.corruption], self.objective, optimiser, data, data
        )
        if layer := self._as_denoiser(task):
            total = self.backend.denoising_epoch(layer, data, order, keys, batch_size, rate)
            if total is not None:
                return total
        return task.epochs(batch_size)(order, keys, rate)

    def _as_denoiser(self, task: MaskedTraining) -> Denoiser | None:
        """The thesis's case, sigmoid units under plain SGD, has a kernel of its own."""
        optimiser, output = task.optimiser, self.decoder.activation
        plain = not (optimiser.moments or optimiser.decay or optimiser.warmup)
        if plain and self.encoder.activation == "sigmoid" and task.may_be_fused:
            return Denoiser(*self.weights, self.corruption, output, self.objective)  # type: ignore[arg-type]
        return None


class BoltzmannLayer(Autoencoder):
    """Learns by contrastive divergence. Its decoder copies its encoder, until fine-tuning."""

    def train(
        self,
        data: Array,
        order: Array,
        keys: Array,
        batch_size: int,
        rate: float,
        optimiser: Optimiser,
    ) -> Array:
        backend, (encoder, encoder_bias, decoder, decoder_bias) = self.backend, self.weights
        gaussian = [layer.activation == "linear" for layer in (self.decoder, self.encoder)]
        machine = RBM(backend, encoder, decoder_bias, encoder_bias, *gaussian)
        run = backend.loop(lambda batch: machine.step(data, batch, optimiser), batch_size)
        run(order, keys, rate)
        decoder[...] = encoder
        # The steps descend no loss that they could add up.
        sample = backend.take(data, backend.array(order[:, :_ROWS_FOR_AN_RBMS_LOSS], np.int32))
        return self.loss(sample, keys).mean(-1) * order.shape[1]
