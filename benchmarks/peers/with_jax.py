"""JAX: `jit` around `scan`, with `vmap` over seeds. On a GPU its products default to TF32."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.peers import CORRUPTION, DECAY, MOMENTUM, RATE

array = jnp.asarray
ON_GPU = jax.default_backend() == "gpu"


def wait() -> None:
    jax.block_until_ready(jax.live_arrays())


class _Model:
    def __init__(self, state: Any, step: Callable[..., Any], draws_like_batch: int) -> None:
        def epoch(state: Any, data: Any, order: Any, key: Any) -> Any:
            def one_batch(state: Any, inputs: Any) -> Any:
                rows, key = inputs
                draws = jax.random.uniform(key, (*rows.shape, draws_like_batch))
                batch = data[jnp.arange(len(data))[:, None], rows]
                if len(rows) > 1:
                    return jax.vmap(step)(state, batch, draws)
                return step(state, batch[0], draws[0])

            steps = (order.swapaxes(0, 1), jax.random.split(key, order.shape[1]))
            if len(order) > 1:
                return jax.lax.scan(one_batch, state, steps, unroll=10 if ON_GPU else 1)
            # Plain products are faster than batches of one.
            state, losses = jax.lax.scan(one_batch, jax.tree.map(lambda x: x[0], state), steps)
            return jax.tree.map(lambda x: x[None], state), losses

        self.state, self.epoch = state, jax.jit(epoch, donate_argnums=0)
        self.key = jax.random.key(0)

    def train(self, data: Any, order: Any) -> None:
        self.key, key = jax.random.split(self.key)
        self.state, self.losses = self.epoch(self.state, data, order, key)


def _weights(seed: int, *shape: int) -> Any:
    return 0.01 * jax.random.normal(jax.random.key(seed), shape)


class Autoencoder(_Model):
    def __init__(self, seeds: int, inputs: int, hidden: int, linear: bool, tied: bool) -> None:
        def loss(state: Any, clean: Any, noisy: Any) -> Any:
            code = jax.nn.sigmoid(noisy @ state["encoder"] + state["above"])
            sums = code @ (state["encoder"].T if tied else state["decoder"]) + state["below"]
            return jnp.square((sums if linear else jax.nn.sigmoid(sums)) - clean).sum() / len(clean)

        def step(state: Any, clean: Any, draws: Any) -> Any:
            value, slopes = jax.value_and_grad(loss)(state, clean, clean * (draws >= CORRUPTION))
            return jax.tree.map(lambda x, slope: x - RATE * slope, state, slopes), value

        state = {
            "encoder": _weights(0, seeds, inputs, hidden),
            "above": jnp.zeros((seeds, hidden)),
            "below": jnp.zeros((seeds, inputs)),
        }
        decoder = {} if tied else {"decoder": _weights(1, seeds, hidden, inputs)}
        super().__init__(state | decoder, step, inputs)

    def encode(self, data: Any) -> Any:
        return _encode(data, self.state["encoder"], self.state["above"])


@jax.jit
def _encode(data: Any, weights: Any, bias: Any) -> Any:
    return jax.nn.sigmoid(data @ ((1 - CORRUPTION) * weights) + bias[:, None])


class RBM(_Model):
    def __init__(self, seeds: int, visible: int, hidden: int) -> None:
        def step(state: Any, seen: Any, draws: Any) -> Any:
            (weights, below, above), velocities = state
            positive = jax.nn.sigmoid(seen @ weights + above)
            fantasy = jax.nn.sigmoid((draws < positive).astype(jnp.float32) @ weights.T + below)
            negative = jax.nn.sigmoid(fantasy @ weights + above)
            contrast = jnp.concatenate([seen, fantasy]).T @ jnp.concatenate([positive, -negative])
            slopes = (
                contrast / len(seen) - DECAY * weights,
                (seen - fantasy).mean(0),
                (positive - negative).mean(0),
            )
            velocities = jax.tree.map(lambda v, s: MOMENTUM * v + RATE * s, velocities, slopes)
            return (jax.tree.map(jnp.add, state[0], velocities), velocities), None

        biases = (jnp.zeros((seeds, units)) for units in (visible, hidden))
        values = (_weights(0, seeds, visible, hidden), *biases)
        super().__init__((values, jax.tree.map(jnp.zeros_like, values)), step, hidden)
