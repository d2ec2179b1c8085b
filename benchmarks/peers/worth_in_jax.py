"""The worth study's networks as a JAX script, arm by arm, for a target without labels.

It has crosswire's rows, first weights, orders, masks and search, so it should find the same. Each
start is pre-trained once, each run is one `scan`, and only an arm's best run is tested.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.with_jax import adam_start, adam_step, deep_outputs
from crosswire import compute
from crosswire.compute.randomness import address_generator, address_keys, branch
from crosswire.data.generated import with_covariance_of
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.models.learner import Design, create
from crosswire.models.loop import State
from crosswire.models.schedules import WHOLE
from crosswire.models.stack import Weights, layer_weights, named
from crosswire.settings.worth import WorthSettings
from crosswire.worth.contest import order_of_visits
from crosswire.worth.search import FACTORS, Entry, Search
from crosswire.worth.starts import STRETCHES, shuffled
from crosswire.worth.target import Sample, Target, centre_and_units


def _train(layers: Any, rows: Any, steps: Any, spread: Any, share: float) -> Any:
    def step(state: Any, inputs: Any) -> Any:
        picks, keys, rate = inputs
        clean = rows[picks] * spread
        draws = branch(keys[:, None], jnp.arange(rows.shape[1], dtype=jnp.uint32)) >> 8
        noisy = clean * (draws >= np.float32(share) * 2**24) if share else clean
        return adam_step(state, noisy, clean, rate)[0], None

    return jax.lax.scan(step, adam_start(layers), steps)[0][0]


def _scaled(layers: Any, scale: Any) -> Any:
    return [(weights * scale, bias) for weights, bias in layers]


def _error(layers: Any, rows: Any, units: Any, spread: Any, share: Any) -> Any:
    outputs = deep_outputs(layers, rows * (spread * (1 - share)))
    return jnp.square((outputs / spread - rows) * units).sum(1).mean()


class Study:
    def __init__(self, settings: WorthSettings) -> None:
        self.settings, self.seconds, self.compiled = settings, Counter(), {}

    def errors(self, source: Rows, target: Target, repeats: range) -> dict[str, float]:
        """The test error of each repeat, arm and amount."""
        found, layout = {}, target.layout
        source = _standardised(source, layout)
        sources = {"source": source, "statistics": with_covariance_of(source)}
        for repeat in repeats:
            fresh = self._fresh(repeat, layout)
            own = target.own_kind(repeat, self.settings.source_updates * self.settings.batch_size)
            starts = {"fresh": fresh} | {
                arm: self._pretrained(fresh, rows, repeat)
                for arm, rows in (sources | {"own_kind": _standardised(own, layout)}).items()
            }
            starts["shuffled"] = _layers(shuffled(_state(starts["source"]), repeat))
            for amount in self.settings.amounts:
                sample = target.sample(repeat, amount)
                for arm, start in starts.items():
                    found[f"{repeat} {arm} {amount}"] = self._searched(start, sample, repeat)
        return found

    def _fresh(self, seed: int, layout: Layout) -> Any:
        design = Design(self.settings.training, "joint", (seed,), layout.shape, "linear")
        state = create(compute.select("cpu"), design).learned()
        return _layers({name: values[0] for name, values in state.items()})

    def _pretrained(self, fresh: Any, rows: Rows, seed: int) -> Any:
        own = self.settings
        visits = own.source_updates * own.batch_size
        passes = (address_generator(seed, "order", n) for n in range(-(-visits // len(rows))))
        order = np.concatenate([each.permutation(len(rows)) for each in passes])[:visits]
        how = own.learning_rate[0], own.spread, own.corruption[0]
        return self._trained(fresh, jnp.asarray(rows), order, (seed, "train", WHOLE), *how)

    def _searched(self, start: Any, sample: Sample, seed: int) -> float:
        own, best = self.settings, []
        train, valid, test = (jnp.asarray(part.rows) for part in sample[:3])

        def run(updates: int, entries: Sequence[Entry]) -> Any:
            errors = []
            for _, point in entries:
                factors = np.power(list(FACTORS.values()), point[:-1])
                rate, scale, spread = (factors * [own.learning_rate[0], 1, own.spread]).tolist()
                layers, share = (
                    self._call(_scaled, start, scale),
                    float(own.corruption[0] * point[-1]),
                )
                if updates:
                    visits = order_of_visits(
                        seed, len(train), updates * min(own.batch_size, len(train))
                    )
                    layers = self._trained(
                        layers, train, visits, (seed, "worth"), rate, spread, share
                    )
                errors.append(float(self._call(_error, layers, valid, sample.units, spread, share)))
                if not best or errors[-1] < best[0]:
                    best[:] = errors[-1], layers, spread, share
            return np.array(errors)

        search = Search(1, own.search, run)
        for updates in (0, *own.search.updates):
            search.take(updates)
        return float(self._call(_error, best[1], test, sample.units, *best[2:]))

    def _trained(
        self,
        layers: Any,
        rows: Any,
        order: Any,
        address: Any,
        rate: float,
        spread: float,
        share: float,
    ) -> Any:
        order = np.int32(order).reshape(-1, min(self.settings.batch_size, len(rows)))
        (updates, batch), steps = order.shape, np.arange(len(order))
        stretch, within = np.divmod(steps, -(-updates // STRETCHES))
        keys = np.concatenate(
            [address_keys(address[:1], *address[1:], n) for n in range(STRETCHES)]
        )
        positions = np.uint32(within[:, None] * batch + np.arange(batch))
        keys = branch(branch(keys[stretch, None], positions), np.zeros(1, np.uint32))
        warmup = max(1, min(self.settings.warmup_steps, updates // 10))
        fall = 1 - (steps - within) / updates
        rates = np.float32(rate * fall * np.minimum((steps + 1) / warmup, 1))
        return self._call(_train, layers, rows, (order, keys, rates), spread, share=share)

    def _call(self, function: Callable[..., Any], *arguments: Any, **static: Any) -> Any:
        """Call it compiled, and keep the seconds of compiling it and of running it apart."""
        name = function, *map(np.shape, jax.tree.leaves(arguments)), *static.values()
        started = time.perf_counter()
        if name not in self.compiled:
            self.compiled[name] = jax.jit(partial(function, **static)).lower(*arguments).compile()
            self.seconds["compiling"] += time.perf_counter() - started
            started = time.perf_counter()
        result = jax.block_until_ready(self.compiled[name](*arguments))
        self.seconds[function.__name__.strip("_")] += time.perf_counter() - started
        return result


def _layers(state: State) -> Any:
    up = [(each.encoder, each.encoder_bias) for each in layer_weights(state)]
    down = [(each.decoder.T, each.decoder_bias) for each in layer_weights(state)]
    return jax.tree.map(jnp.asarray, up + down[::-1])


def _state(layers: Any) -> State:
    layers = jax.tree.map(np.array, layers)
    pairs = zip(layers[: len(layers) // 2], layers[::-1], strict=False)
    return named([Weights(*up, down[0].T.copy(), down[1]) for up, down in pairs])


def _standardised(rows: Rows, layout: Layout) -> Rows:
    centre, units = centre_and_units(rows, layout)
    return (rows - centre) / units
