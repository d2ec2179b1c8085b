"""JAX: `jit` around `scan`, with `vmap` over seeds. On a GPU its products default to TF32."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.peers import CORRUPTION, DECAY, DEEP_DECAY, MOMENTUM, RATE

array = jnp.asarray
ON_GPU = jax.default_backend() == "gpu"
# On a CPU, training is a few percent faster with the older layout of draws, and annealing slower.
jax.config.update("jax_threefry_partitionable", ON_GPU)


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


def deep_weights(seed: int, widths: list[int]) -> Any:
    """Each layer's weights and bias, from the input to the code and back."""
    shapes = list(pairwise([*widths, *widths[-2::-1]]))
    keys = jax.random.split(jax.random.key(seed), len(shapes))
    draw = jax.nn.initializers.glorot_uniform()
    return [
        (draw(key, shape), jnp.zeros(shape[1])) for key, shape in zip(keys, shapes, strict=True)
    ]


def deep_outputs(layers: Any, given: Any) -> Any:
    for depth, (weights, bias) in enumerate(layers, 1):
        given = given @ weights + bias
        given = jax.nn.gelu(given) if depth % (len(layers) // 2) else given
    return given


def deep_error(layers: Any, given: Any, wanted: Any) -> Any:
    return jnp.square(deep_outputs(layers, given) - wanted).sum() / len(wanted)


def adam_start(layers: Any) -> Any:
    return layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.zeros(())


def adam_step(state: Any, noisy: Any, clean: Any, rate: Any) -> Any:
    layers, means, squares, steps = state
    value, slopes = jax.value_and_grad(deep_error)(layers, noisy, clean)
    means = jax.tree.map(lambda mean, slope: 0.9 * mean + 0.1 * slope, means, slopes)
    squares = jax.tree.map(lambda square, slope: 0.999 * square + 0.001 * slope**2, squares, slopes)
    steps += 1

    def move(x: Any, mean: Any, square: Any) -> Any:
        change = mean / (1 - 0.9**steps) / (jnp.sqrt(square / (1 - 0.999**steps)) + 1e-8)
        return x - rate * (change + DEEP_DECAY * (x.ndim > 1) * x)

    return (jax.tree.map(move, layers, means, squares), means, squares, steps), value


class Deep(_Model):
    def __init__(self, seeds: int, widths: list[int]) -> None:
        def step(state: Any, clean: Any, draws: Any) -> Any:
            return adam_step(state, clean * (draws >= CORRUPTION), clean, RATE)

        state = jax.vmap(lambda seed: adam_start(deep_weights(seed, widths)))(jnp.arange(seeds))
        super().__init__(state, step, widths[0])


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


@partial(jax.jit, static_argnames="chains")
def log_partition(weights: Any, below: Any, above: Any, base: Any, heats: Any, chains: int) -> Any:
    """Annealed importance sampling for binary units, from independent ones with biases `base`."""
    shift, keys = below - base, jax.random.split(jax.random.key(0), (len(heats), 2))

    def drawn(key: Any, sums: Any) -> Any:
        return (jax.random.uniform(key, sums.shape) < jax.nn.sigmoid(sums)).astype(jnp.float32)

    def step(state: Any, inputs: Any) -> Any:
        (visible, total), (before, heat, keys) = state, inputs
        sums = visible @ weights + above
        gains = jax.nn.softplus(heat * sums) - jax.nn.softplus(before * sums)
        total += gains.sum(1) + (heat - before) * (visible @ shift)
        pulls = drawn(keys[0], heat * sums) @ backward + shift
        return (drawn(keys[1], base + heat * pulls), total), None

    backward = weights.T
    start = drawn(keys[0, 0], jnp.tile(base, (chains, 1))), jnp.zeros(chains)
    (_, totals), _ = jax.lax.scan(step, start, (heats[:-1], heats[1:], keys[1:]))
    log_base = jax.nn.softplus(base).sum() + len(above) * jnp.log(2)
    return log_base + jax.nn.logsumexp(totals) - jnp.log(chains)
