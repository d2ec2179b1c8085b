"""One denoising autoencoder (Vincent et al. 2008), for a stack of seeds at once."""

import numpy as np

from crosswire.compute.backend import Array, Backend, Batch, Denoiser, Parameter


class Autoencoder:
    """Masks its input, encodes it with sigmoid units and decodes it.

    The loss is summed over units and averaged over the batch. Arrays are (seeds, samples, units).
    """

    def __init__(self, backend: Backend, layer: Denoiser, scale_unmasked: bool = True) -> None:
        self.backend, self.layer = backend, layer
        # Scaled by the share that a mask keeps, a whole input gives the sums seen in training.
        self.unmasked_scale = np.float32(1 - layer.corruption if scale_unmasked else 1)
        self.revision = 0  # lets others tell when codes that they kept are out of date

    def encode(self, inputs: Array, keys: Array | None = None) -> Array:
        """The code of `inputs`, masked by row `keys` if there are any."""
        layer = self.layer
        if keys is None:
            weights = layer.encoder * self.unmasked_scale
        else:
            inputs, weights = self.backend.mask(inputs, keys, layer.corruption), layer.encoder
        return self.backend.dense(inputs, weights, layer.encoder_bias, "sigmoid")

    def decode(self, code: Array) -> Array:
        layer = self.layer
        return self.backend.dense(code, layer.decoder.mT, layer.decoder_bias, layer.output)

    def loss(self, inputs: Array, keys: Array) -> Array:
        """(seeds, samples): the loss of reconstructing `inputs` from their masked selves."""
        return self._loss(self.encode(inputs, keys), inputs)

    def _loss(self, code: Array, targets: Array, output: Array | None = None) -> Array:
        layer, xp = self.layer, self.backend.xp
        if layer.loss == "squared":
            return xp.square((self.decode(code) if output is None else output) - targets).sum(-1)
        sums = self.backend.dense(code, layer.decoder.mT, layer.decoder_bias)
        return (xp.logaddexp(np.float32(0), sums) - targets * sums).sum(-1)

    def step(self, data: Array, batch: Batch) -> Array:
        """Descend one batch's gradient, and return its loss. Fused kernels must agree with this."""
        backend, layer = self.backend, self.layer
        clean = backend.take(data, batch.rows)
        noisy = backend.mask(clean, batch.keys, layer.corruption)
        code = backend.dense(noisy, layer.encoder, layer.encoder_bias, "sigmoid")
        output = self.decode(code)
        loss = self._loss(code, clean, output)

        output_delta = output - clean
        if layer.loss == "squared":
            output_delta *= 2 if layer.output == "linear" else 2 * output * (1 - output)
        code_delta = backend.dense(output_delta, layer.decoder) * code * (1 - code)

        encoder, encoder_bias, decoder, decoder_bias = map(Parameter, layer[:4])
        backend.descend(decoder, output_delta, code, batch.rate, input_bias=decoder_bias)
        backend.descend(encoder, noisy, code_delta, batch.rate, output_bias=encoder_bias)
        return loss

    def train_epoch(
        self, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array:
        """Visit `data` once in `order`, and return each seed's mean loss along the way."""
        self.revision += 1
        losses = self.backend.denoising_epoch(self.layer, data, order, keys, batch_size, rate)
        if losses is None:
            losses = self.plain_epoch(data, order, keys, batch_size, rate)
        return losses / order.shape[1]

    def plain_epoch(
        self, data: Array, order: Array, keys: Array, batch_size: int, rate: float
    ) -> Array:
        """An epoch of `step`, which suits any shape. Returns each seed's summed loss."""
        losses = self.backend.xp.zeros(len(order))

        def step(batch: Batch) -> None:
            losses[:] += self.step(data, batch).sum(-1)

        self.backend.loop(step, batch_size)(order, keys, rate)
        return losses
