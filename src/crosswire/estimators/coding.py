"""Host rows through a learner of one seed, on whichever device it lives."""

from collections.abc import Callable

import numpy as np

from crosswire.compute.backend import Array, Backend
from crosswire.data.rows import Rows, spans
from crosswire.models.learner import Learner


def through(
    backend: Backend,
    function: Callable[[Array], Array],
    rows: Rows,
    prepare: Callable[[Rows], Rows] = np.asarray,
) -> Rows:
    chunks = (backend.array(prepare(rows[span]))[None] for span in spans(*rows.shape))
    return np.concatenate([backend.host(function(chunk))[0] for chunk in chunks])


def encode_rows(learner: Learner, rows: Rows) -> Rows:
    return through(learner.backend, learner.encode, rows)


def decode_rows(learner: Learner, codes: Rows) -> Rows:
    return through(learner.backend, learner.decode, codes)
