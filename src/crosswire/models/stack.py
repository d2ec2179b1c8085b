"""A stack's weights, layer by layer, and their names in its state."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Weights(NamedTuple):
    """A layer's parameters, with or without a leading axis of seeds."""

    encoder: Any  # (inputs, hidden)
    encoder_bias: Any
    decoder: Any  # (inputs, hidden); the encoder itself when the weights are tied
    decoder_bias: Any


def named(layers: Sequence[Weights]) -> dict[str, Any]:
    return {
        f"layer{number}.{name}": values
        for number, layer in enumerate(layers, start=1)
        for name, values in layer._asdict().items()
    }


def layer_weights(state: Mapping[str, Any]) -> list[Weights]:
    """The inverse of `named`."""
    depth = sum(name.startswith("layer") and name.endswith(".encoder") for name in state)
    names = ([f"layer{n + 1}.{name}" for name in Weights._fields] for n in range(depth))
    return [Weights(*map(state.__getitem__, layer)) for layer in names]
