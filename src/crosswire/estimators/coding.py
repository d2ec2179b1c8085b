"""Host rows through a stack of one seed, on whichever device it lives."""

import numpy as np

from crosswire.data.rows import Rows, spans
from crosswire.models.stack import Stack


def encode_rows(stack: Stack, rows: Rows) -> Rows:
    backend = stack.backend
    chunks = (backend.array(rows[span])[None] for span in spans(*rows.shape))
    return np.concatenate([backend.host(stack.encode(chunk))[0] for chunk in chunks])


def decode_rows(stack: Stack, codes: Rows) -> Rows:
    backend = stack.backend
    rows: Rows = backend.host(stack.decode(backend.array(codes)[None]))[0]
    return rows
