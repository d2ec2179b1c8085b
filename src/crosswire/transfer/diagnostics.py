"""How much of each layer is in use, measured on validation data."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire import compute
from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.transfer.runs import load_block
from crosswire.transfer.scoring import load_split

_MOST_SAMPLES = 4000


def diagnose_block(path: Path, data: Path, device: str) -> list[dict[str, Any]]:
    """A row for each schedule, seed and layer of a block, on the prepared folder `data`."""
    backend, block = compute.select(device), load_block(path)
    valid = load_split(backend, data, "valid", _MOST_SAMPLES)
    layout, rows = Layout.load(data), []
    # After PCA or ICA, neighbouring inputs are not neighbours in the patch.
    spatial = Whitener.load(data / "whitener.npz").method not in ("pca", "ica")
    for seed, schedule in product(block.seeds, block.states):
        learner = block.of_seeds([seed]).learner(backend, schedule)
        layers = zip(learner.codes(valid), learner.maps(valid), strict=True)
        for depth, (codes, ((encoder,), (decoder,))) in enumerate(layers):
            measures = diagnose_layer(backend.host(codes)[0], encoder, decoder)
            tested = spatial and depth == 0
            measures["structureless"] = structureless(encoder, layout) if tested else np.nan
            rows.append({"schedule": schedule, "seed": seed, "layer": depth + 1, **measures})
    return rows


def structureless(encoder: NDArray[np.float32], layout: Layout) -> float:
    """The share of filters with no spatial correlation, which the thesis calls unused.

    Such a filter's neighbouring weights correlate no more than 99.7% of random ones do, along
    either axis of a picture, or along a trace.
    """
    width, filters = len(encoder), (encoder - encoder.mean(0)).T
    energy = np.square(filters).sum(1).clip(1e-30)
    filters = layout.planes(filters)
    products = (filters[:, :, 1:] * filters[:, :, :-1], filters[..., 1:] * filters[..., :-1])
    scores = [abs(p.sum((1, 2, 3))) / energy * width / np.sqrt(max(p[0].size, 1)) for p in products]
    return float(np.mean(np.maximum(*scores) < 3))


def diagnose_layer(
    code: NDArray[np.float32], encoder: NDArray[np.float32], decoder: NDArray[np.float32]
) -> dict[str, float]:
    """Measures of a layer with (inputs, hidden) weights, from its (samples, hidden) code.

    unused: the share of units whose activation varies by under 0.01 (standard deviation), or that
        send the decoder under a tenth of the mean unit's variance.
    saturated: the share of units within 0.05 of 0 or 1 for at least 95% of the samples.
    weight_norm: the mean length of a unit's incoming weights.
    effective_rank: exp(entropy) of the centred code's singular values (Roy and Vetterli 2007).
    """
    centred = code - code.mean(0, dtype=np.float64)
    variance = np.square(centred).mean(0)
    sent = variance * np.square(decoder).sum(0)
    spectrum = np.sqrt(np.linalg.eigvalsh(centred.T @ centred).clip(0))
    shares = spectrum[spectrum > 0] / spectrum.sum()
    return {
        "unused": float(np.mean((variance < 0.01**2) | (sent < sent.mean() / 10))),
        "saturated": float(np.mean((abs(code - 0.5) > 0.45).mean(0) >= 0.95)),
        "weight_norm": float(np.linalg.norm(encoder, axis=0).mean()),
        "effective_rank": float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0,
    }
