"""How much of each layer is in use, measured on validation data."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire import compute
from crosswire.transfer.runs import load_block
from crosswire.transfer.scoring import load_split

_MOST_SAMPLES = 4000


def diagnose_block(path: Path, data: Path, device: str) -> list[dict[str, Any]]:
    """A row for each schedule, seed and layer of a block, on the prepared folder `data`."""
    backend, block = compute.select(device), load_block(path)
    valid = load_split(backend, data, "valid")[:, :_MOST_SAMPLES]
    rows = []
    for schedule, layers in block.weights.items():
        stack, codes = block.stack(backend, schedule), valid
        for depth, weights in enumerate(layers):
            codes = stack.layers[depth].encode(codes)
            for seed, code, encoder, decoder in zip(
                block.seeds, backend.host(codes), weights.encoder, weights.decoder, strict=True
            ):
                measures = diagnose_layer(code, encoder, decoder)
                rows.append({"schedule": schedule, "seed": seed, "layer": depth + 1, **measures})
    return rows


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
