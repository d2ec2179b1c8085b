"""How a shape is divided among a GPU's blocks and warps. The kernels explain the names."""

from functools import cache
from typing import NamedTuple

THREADS, WARPS = 256, 8
# Of a thread's 255 registers, those left for tiles after addresses and operands.
_TILE_REGISTERS = 220
# Splitting a seed further costs more in exchanges than it saves in arithmetic.
_FEWEST_WEIGHTS_A_BLOCK, _MOST_BLOCKS = 4096, 16


class Card(NamedTuple):
    processors: int
    shared_bytes: int  # the most that one block may have


def ceiling(count: int, size: int) -> int:
    return -(-count // size)


class EpochLayout(NamedTuple):
    """Of autoencoder.cu."""

    inputs: int
    hidden: int
    blocks: int
    slice: int
    hidden_warps: int
    hidden_tiles: int
    batch_rows: int

    @property
    def partners(self) -> int:
        return self.blocks * WARPS // self.hidden_warps

    @property
    def code(self) -> int:
        return 16 * self.hidden_tiles * self.hidden_warps

    @property
    def mail_words(self) -> int:
        return self.code * self.batch_rows * (self.partners + 1)

    @property
    def shared_bytes(self) -> int:
        matrices = (self.code + 2 * self.batch_rows) * (self.slice + 8)
        within_block = self.blocks == 1 and self.partners > 1
        partials = self.partners * self.code * self.batch_rows if within_block else 4
        code = self.batch_rows * (self.code + 4)
        return 4 * (matrices + code + self.code + self.slice + partials)

    @property
    def registers(self) -> int:
        encoding = self.batch_rows * (self.hidden_tiles + self.slice / 256)
        decoding = ceiling(self.slice, 8 * WARPS) * self.batch_rows / 2
        return self.slice * self.code // THREADS + int(max(encoding, decoding))


def split_epoch(inputs: int, hidden: int, batch_size: int, blocks: int) -> EpochLayout:
    """A layer divided among at most `blocks` blocks."""
    tiles = ceiling(hidden, 16)
    hidden_warps = min(WARPS, 1 << (tiles - 1).bit_length())
    grain = max(16, 8 * WARPS // hidden_warps)
    width = ceiling(inputs, blocks * grain) * grain
    return EpochLayout(
        inputs,
        hidden,
        ceiling(inputs, width),
        width,
        hidden_warps,
        ceiling(tiles, hidden_warps),
        16 * ceiling(batch_size, 16),
    )


@cache
def epoch_layout(
    card: Card, seeds: int, inputs: int, hidden: int, batch_size: int
) -> EpochLayout | None:
    """The layout that keeps a layer's weights on the chip, or None if there is none."""
    splits = (split_epoch(inputs, hidden, batch_size, n + 1) for n in range(card.processors))
    fitting = [
        layout
        for layout in splits
        if layout.shared_bytes <= card.shared_bytes and layout.registers <= _TILE_REGISTERS
    ]
    if not fitting:
        return None
    # A seed's blocks wait for each other, so each needs a processor to itself.
    waves = ceiling(seeds, card.processors // fitting[0].blocks)
    most = min(
        card.processors // ceiling(seeds, waves),
        inputs * hidden // _FEWEST_WEIGHTS_A_BLOCK,
        _MOST_BLOCKS,
    )
    return [fitting[0], *(layout for layout in fitting if layout.blocks <= most)][-1]


class ProductLayout(NamedTuple):
    """Of product.cuh."""

    rows: int
    columns: int
    depth: int
    row_warps: int
    column_warps: int
    ahead: int
    resident: int  # blocks that share a processor

    def blocks(self, rows: int, columns: int) -> int:
        return ceiling(rows, self.rows) * ceiling(columns, self.columns)

    def divide(self, rows: int, columns: int) -> tuple[int, int, int]:
        """The rows and columns of equal shares, which finish together, and how many lie across."""
        down, across = ceiling(rows, self.rows), ceiling(columns, self.columns)
        return 4 * ceiling(rows, 4 * down), 4 * ceiling(columns, 4 * across), across

    @property
    def shared_bytes(self) -> int:
        sides = (self.rows, self.columns)
        stage = sum(side * self.depth + 8 * max(side, self.depth) for side in sides)
        sums = WARPS // self.row_warps // self.column_warps * self.rows * (self.columns + 8)
        return 4 * max(2 * stage, sums)


PRODUCT_LAYOUTS = {
    "dense": [
        ProductLayout(128, 64, 32, 4, 2, 1, 2),
        ProductLayout(64, 32, 64, 2, 1, 1, 2),
        ProductLayout(32, 32, 64, 2, 1, 2, 2),
    ],
    "descend": [
        ProductLayout(64, 128, 32, 2, 4, 1, 2),
        ProductLayout(64, 64, 64, 2, 4, 1, 2),
    ],
}


def fitting_layouts(card: Card, kernel: str) -> list[ProductLayout]:
    """The layouts among which `card` chooses, from the largest tiles to the smallest."""
    layouts = PRODUCT_LAYOUTS[kernel]
    fitting = [each for each in layouts if each.shared_bytes <= card.shared_bytes]
    # Shallower slabs fit the 48 KB that every card has.
    return fitting or [layouts[-1]._replace(depth=32)]


@cache
def product_layout(card: Card, kernel: str, seeds: int, rows: int, columns: int) -> ProductLayout:
    """The largest tiles that still give most processors a block."""
    fitting = fitting_layouts(card, kernel)
    busy = (each for each in fitting if seeds * each.blocks(rows, columns) > 0.75 * card.processors)
    return next(busy, fitting[-1])
