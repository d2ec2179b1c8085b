"""A source of idx files, as MNIST and EMNIST come, read as an array with labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from crosswire.data.digits import is_idx, read_idx, shades
from crosswire.data.formats import is_hidden, is_kind
from crosswire.data.rows import spans
from crosswire.data.sources import scan
from crosswire.data.tables.reading import Chunk
from crosswire.settings.datasets import SPLIT

LABEL = "label"


def holds_idx(paths: Sequence[Path]) -> bool:
    """Whether an idx file comes before any photo."""
    names = (member.name for member in scan(paths) if not is_hidden(member.name))
    return is_idx(next((name for name in names if is_idx(name) or is_kind(name, "images")), ""))


def idx_chunks(paths: Sequence[Path], chosen: str = "") -> Iterator[Chunk]:
    """Pictures in [0, 1]. With two parts, each row says which it is from."""
    parts = read_idx(paths, chosen)
    for part, (pictures, labels) in parts.items():
        for span in spans(len(pictures), pictures[0].size):
            fields = {LABEL: list(map(str, labels[span].tolist()))}
            fields |= {SPLIT: [part] * len(labels[span])} if len(parts) > 1 else {}
            yield Chunk(shades(pictures[span]), (), fields)
