"""One job's training: a course's last stage, for a block of seeds under every schedule."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosswire import compute
from crosswire.compute.backend import Backend
from crosswire.data.layout import Layout
from crosswire.errors import InputError
from crosswire.models import user_code
from crosswire.models.learner import Design, Examples, Learner, create, first_output
from crosswire.models.loop import TrainingLoop, prefixed, resumable, under
from crosswire.models.schedules import Turn, phase_turns
from crosswire.models.trainer import Trainer, examples, next_phase, with_room_for
from crosswire.settings.training import GREEDY, TrainingSettings
from crosswire.transfer.plan import Course, last_phase, phase_ends, total_epochs
from crosswire.transfer.runs import Block, joined, load_block
from crosswire.transfer.seeds import over_seeds

MEMORY_ADVICE = "Lower transfer.seeds_per_job, or the data set's patches."


def train_stage(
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
    threads: int = 1,
    done: Sequence[Path] = (),
) -> None:
    """Train `course[-1]` on the prepared folder `data`, from the block `start` of `course[:-1]`.

    `checkpoint` must be named after everything that the result depends on. An epoch is
    `epoch_rows` rows, by default those of `data`. Seeds that are among the blocks `done`, of the
    same course and settings, are taken from there.
    """
    backend, before = compute.select(device), load_block(start) if start else None
    train, valid = (np.load(data / f"{split}.npy", mmap_mode="r") for split in ("train", "valid"))
    activation, texts = first_output(settings, train, whitened), user_code.texts(settings.module)
    if before and before.output != activation and settings.learner == "stack":
        raise InputError(
            f"Only one of {course[-2].dataset} and {course[-1].dataset} lies within [0, 1], so "
            "they need different outputs. Scale them alike, or set transfer.output: linear."
        )
    # Rows of one width may fold in several ways, and a network keeps the first that it meets.
    sample = before.shape if before else Layout.load(data).shape
    finished = list(map(load_block, [*done, *checkpoint.glob("seed*.npz")]))
    missing = [seed for seed in seeds if not any(seed in block.seeds for block in finished)]

    def train_together(group: list[int]) -> Block:
        block = Block(settings, activation, sample, course, group, {}, {}, texts)
        name = f"seed{group[0]}+{len(group)}"
        with resumable(checkpoint / name) as loop:
            _train(backend, block, before and before.of_seeds(group), splits, epoch_rows, loop)
            if group != missing:
                block.save(checkpoint / f"{name}.npz")
        return block

    with backend.memory_advice(MEMORY_ADVICE), resumable(checkpoint):
        splits = examples(backend, train), examples(backend, valid)
        finished += over_seeds(backend, missing, train_together, threads)
        joined(finished).of_seeds(seeds).save(output)


def _train(
    backend: Backend,
    block: Block,
    before: Block | None,
    splits: tuple[Examples, Examples],
    epoch_rows: int | None,
    loop: TrainingLoop,
) -> None:
    """Fill in the states and losses of `block`."""
    course, settings = block.course, block.training
    learners: dict[str, Any] = {}
    for schedule in settings.schedules:
        learners[schedule] = learner = _starting(backend, block.design(schedule), course, before)
        so_far = before.losses[schedule] if before else None
        turns = _phase_turns(course, settings, schedule)
        block.losses[schedule] = with_room_for(turns, learner, so_far)
    if sharing := _share_first_layer(settings):
        learners["layerwise"].share_first_layer(learners["interleaved"])

    # A data set that comes round again goes on where its last phase stopped.
    elsewhere = sum(each.epochs for each in course if each.dataset != course[-1].dataset)
    Trainer(learners, block.losses, *splits, epoch_rows, elsewhere).run(
        f"Training {course[-1].dataset}, seed {', '.join(map(str, block.seeds))}",
        stage_turns(course, settings),
        loop,
    )
    if sharing:
        block.losses["layerwise"][:, 0] = block.losses["interleaved"][:, 0]
    block.states = {schedule: learner.learned() for schedule, learner in learners.items()}


def stage_turns(course: Course, settings: TrainingSettings) -> list[Turn]:
    """The turns of a course's last stage under every schedule, with shared ones only once."""
    first_epoch, sharing = total_epochs(course[:-1]), _share_first_layer(settings)

    def is_due(turn: Turn) -> bool:
        if turn.schedule == "layerwise" and turn.part:
            return True  # these wait for layer 1 to finish, so they take their whole phase here
        taken = course[-1].continues and turn.epoch < first_epoch
        return not (taken or (sharing and turn.schedule == "layerwise"))

    turns = (turn for each in settings.schedules for turn in _phase_turns(course, settings, each))
    return list(filter(is_due, turns))


def _phase_turns(course: Course, settings: TrainingSettings, schedule: str) -> list[Turn]:
    return phase_turns(settings, schedule, last_phase(course), len(phase_ends(course)) - 1)


def _share_first_layer(settings: TrainingSettings) -> bool:
    """Without fine-tuning, layer 1 never depends on the layers above it."""
    return set(GREEDY) <= set(settings.schedules) and not settings.fine_tune_epochs


def _starting(backend: Backend, design: Design, course: Course, before: Block | None) -> Learner:
    learned = before.states[design.schedule] if before else {}
    if not course[-1].continues:
        return next_phase(backend, design, learned, len(phase_ends(course)) - 1)
    if design.schedule == "layerwise":
        # The first half also trained the upper layers, for the curricula that switch there.
        learned = prefixed("layer1", under("layer1", learned))
    return create(backend, design, learned)
