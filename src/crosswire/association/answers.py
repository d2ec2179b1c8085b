"""What a stored memory makes of some cues, of which parts may be hidden."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosswire.association.memory_file import StoredMemory
from crosswire.data.rows import Rows
from crosswire.errors import InputError


class Recalled(NamedTuple):
    """Each array has a row for each cue. A memory of format 1 gives no confidence, and NaN."""

    values: dict[str, Rows]  # by channel: what the others recall, and cues with NaN completed
    confidence: NDArray[np.float64]  # from 0 to 1
    familiar: NDArray[np.bool_]  # False for a cue that is unlike anything learnt


def answer(stored: StoredMemory, cues: Mapping[str, Any]) -> Recalled:
    memory, backend = stored.memory, stored.memory.top.backend
    given = cue_rows(stored, cues)
    whole = {own: memory.channels[own].complete(rows) for own, rows in given.items()}
    partial = [own for own, rows in given.items() if backend.xp.isnan(rows).any()]
    for own in partial if len(given) > 1 else ():
        guess = memory.recall_from({other: x for other, x in whole.items() if other != own}, own)
        whole[own] = memory.channels[own].complete(given[own], guess)
    values = {
        sense.name: backend.host(
            whole[own] if own in given else memory.recall_from(whole, own)
        ).reshape(-1, *sense.shape)
        for own, sense in enumerate(stored.senses)
        if own in partial or own not in given
    }
    if norms := stored.norms:
        return Recalled(values, norms.confidence(memory, whole), norms.familiar(memory, whole))
    count = next(iter(given.values())).shape[1]
    return Recalled(values, np.full(count, np.nan), np.ones(count, bool))


def channel_number(stored: StoredMemory, name: str) -> int:
    names = [sense.name for sense in stored.senses]
    for spell in (str, str.lower):
        if spell(name) in (spelt := list(map(spell, names))):
            return spelt.index(spell(name))
    raise InputError(f"This memory has the channels {' and '.join(names)}, not {name}")


def cue_rows(stored: StoredMemory, cues: Mapping[str, Any]) -> dict[int, Any]:
    """By channel number, as (1, samples, values) on the memory's device."""
    given = {}
    for name, values in cues.items():
        own, rows = channel_number(stored, name), np.asarray(values, np.float32)
        shape = stored.senses[own].shape
        if rows.shape[1:] not in (shape, (np.prod(shape),)) or not len(rows):
            raise InputError(f"{name}: expected samples of the shape {shape}, not {rows.shape[1:]}")
        rows = rows.reshape(len(rows), -1)
        if np.isinf(rows).any() or np.isnan(rows).all(1).any():
            raise InputError(f"{name}: a cue has infinite values, or none but NaN")
        given[own] = stored.memory.top.backend.array(rows)[None]
    if len({rows.shape[1] for rows in given.values()}) != 1:
        raise InputError("give cues for at least one channel, and equally many for each")
    return given
