"""One job's training: a course's last segment, for a block of seeds under every schedule."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosswire import compute, storage
from crosswire.compute.backend import Activation, Backend
from crosswire.errors import InputError
from crosswire.models.stack import Weights, first_output, initial_weights
from crosswire.models.trainer import Trainer
from crosswire.progress import Progress
from crosswire.settings.transfer import TrainingSettings
from crosswire.transfer.plan import Course, total_epochs
from crosswire.transfer.runs import Block, load_block
from crosswire.transfer.schedules import segment_turns

MEMORY_ADVICE = "Lower transfer.seeds_per_job, or the data set's patches."


def train_segment(
    course: Course,
    seeds: Sequence[int],
    settings: TrainingSettings,
    data: Path,
    whitened: bool,
    start: Path | None,
    output: Path,
    checkpoint: Path,
    device: str,
    epoch_rows: int | None = None,
) -> None:
    """Train `course[-1]` on the prepared folder `data`, from the block `start` of `course[:-1]`.

    `checkpoint` must be named after everything that the result depends on. An epoch is
    `epoch_rows` rows, by default those of `data`.
    """
    backend = compute.select(device)
    train, valid = (np.load(data / f"{split}.npy", mmap_mode="r") for split in ("train", "valid"))
    if checkpoint.exists():
        block = load_block(checkpoint)
    else:
        activation = first_output(settings, train, whitened)
        block = _starting_block(course, list(seeds), settings, train.shape[1], activation, start)
    with backend.memory_advice(MEMORY_ADVICE):
        # A data set that comes round again goes on where its last phase stopped.
        elsewhere = sum(each.epochs for each in course if each.dataset != course[-1].dataset)
        trainer = Trainer(backend, settings, seeds, train, valid, epoch_rows, elsewhere)
        _take_turns(backend, block, trainer, checkpoint).save(output)
    checkpoint.unlink(missing_ok=True)


def _starting_block(
    course: Course,
    seeds: list[int],
    settings: TrainingSettings,
    inputs: int,
    output: Activation,
    start: Path | None,
) -> Block:
    untrained = initial_weights(inputs, settings, seeds)
    shape = (len(seeds), len(untrained), total_epochs(course), 2)
    weights: dict[str, list[Weights]] = dict.fromkeys(settings.schedules, untrained)
    losses = {schedule: np.full(shape, np.nan) for schedule in weights}
    if start is not None:
        before = load_block(start)
        if before.output != output:
            raise InputError(
                f"Only one of {course[-2].dataset} and {course[-1].dataset} lies within [0, 1], so "
                "they need different outputs. Scale them alike, or set transfer.output: linear."
            )
        for schedule, layers in before.weights.items():
            # The first half was trained as if its phase ended there. It has not.
            waiting = schedule == "layerwise" and course[-1].continues
            weights[schedule] = [layers[0], *untrained[1:]] if waiting else layers
            losses[schedule][:, :, : total_epochs(before.course)] = before.losses[schedule]
    return Block(settings, output, course, seeds, weights, losses)


def _take_turns(backend: Backend, block: Block, trainer: Trainer, checkpoint: Path) -> Block:
    stacks = {schedule: block.stack(backend, schedule) for schedule in block.weights}
    first, *others = stacks.values()
    for stack in others:
        stack.layers[0] = first.layers[0]

    def trained(**notes: int) -> Block:
        weights = {schedule: stack.weights() for schedule, stack in stacks.items()}
        return replace(block, weights=weights, notes=notes)

    done = block.notes.get("turns", 0)
    turns = segment_turns(block.course, list(stacks), len(first.layers))[done:]
    cost = [each.layer.encoder.size for each in first.layers]
    progress = Progress(
        f"Training {block.course[-1].dataset}, seed {', '.join(map(str, block.seeds))}",
        sum(cost[turn.depth] for turn in turns),
    )
    saved = time.monotonic()
    for taken, (schedule, depth, epoch) in enumerate(turns, start=done + 1):
        losses = trainer.epoch(stacks[schedule], depth, epoch)
        for sharing in [schedule] if depth else stacks:
            block.losses[sharing][:, depth, epoch] = losses
        progress.advance(cost[depth])
        if time.monotonic() - saved >= storage.CHECKPOINT_SECONDS:
            trained(turns=taken).save(checkpoint)
            saved = time.monotonic()
    return trained()
