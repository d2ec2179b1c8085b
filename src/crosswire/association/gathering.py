"""A study's results, from the folders of its jobs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from crosswire.storage import atomic
from crosswire.tidy import read_csv, write_csv


def gather(blocks: Sequence[Path], scores: Path, memories: Sequence[Path]) -> None:
    """Write all the blocks' scores, and copy the first one's memories."""
    rows = [row for block in blocks for row in read_csv(block / scores.name)]
    write_csv(scores, list(rows[0]), rows)
    for memory in memories:
        with atomic(memory) as partial:
            shutil.copyfile(blocks[0] / memory.name, partial)
