"""A data set's patches in the shape of another's, so that one network can take both."""

from math import prod
from pathlib import Path

from crosswire.data.derived import copy_tables
from crosswire.data.layout import Layout
from crosswire.data.rows import read_rows, shape_of, spans, write_rows
from crosswire.data.scratch import writing_in
from crosswire.data.splits import SPLITS, write_example


def write_resized(source: Path, target: Path, folder: Path) -> None:
    layout, like = Layout.load(source), Layout(*Layout.load(target)[:2])
    width = prod(like.shape)
    with writing_in(folder):
        for split in SPLITS:
            path = source / f"{split}.npy"
            chunks = (c[span] for c in read_rows(path) for span in spans(len(c), width))
            resized = (layout.resize(chunk, like) for chunk in chunks)
            write_rows(folder / path.name, (shape_of(path)[0], width), resized)
        write_example(folder, {"patch": next(read_rows(folder / "train.npy"))[0]})
        copy_tables(source, folder)
        like.save(folder)
