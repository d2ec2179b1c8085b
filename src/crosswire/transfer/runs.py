"""Trained stacks and their curves, as they are stored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crosswire import storage
from crosswire.compute.backend import Activation, Backend
from crosswire.models.stack import Stack, Weights
from crosswire.settings.transfer import TrainingSettings
from crosswire.transfer.plan import Course, Segment, last_phase, phase_ends
from crosswire.transfer.schedules import phase_turns

_KIND = "autoencoder stack"


@dataclass
class Block:
    """A block of seeds after one course, under every schedule. The schedules share layer 1."""

    training: TrainingSettings
    output: Activation  # layer 1's
    course: Course
    seeds: list[int]
    weights: dict[str, list[Weights]]  # by schedule, with a leading axis of seeds
    losses: dict[str, NDArray[np.float64]]  # (seeds, layers, epochs, training | validation)
    notes: dict[str, Any] = field(default_factory=dict)  # anything more to store, as JSON

    def stack(self, backend: Backend, schedule: str) -> Stack:
        weights = self.weights[schedule]
        return Stack.from_weights(backend, weights, self.training, self.output, self.seeds)

    def run(self, schedule: str, seed: int) -> "Run":
        one = [self.seeds.index(seed)]
        weights = [Weights(*(values[one] for values in layer)) for layer in self.weights[schedule]]
        training = self.training.model_copy(update={"schedules": (schedule,)})
        losses = {schedule: self.losses[schedule][one]}
        block = Block(training, self.output, self.course, [seed], {schedule: weights}, losses)
        return Run(block)

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {}
        for schedule, layers in self.weights.items():
            arrays[f"{schedule}.losses"] = self.losses[schedule]
            for depth, layer in enumerate(layers):
                arrays.update(zip(_names(schedule, depth), layer, strict=True))
        settings = {
            "training": self.training.model_dump(),
            "output": self.output,
            "course": self.course,
            "seeds": self.seeds,
            "notes": self.notes,
        }
        storage.save(path, _KIND, arrays, settings)


def _names(schedule: str, depth: int) -> list[str]:
    owner = f"{schedule}.layer{depth + 1}" if depth else "layer1"
    return [f"{owner}.{name}" for name in Weights._fields]


def load_block(path: Path) -> Block:
    arrays, settings = storage.load(path, _KIND)
    training = TrainingSettings(**settings["training"])
    depths = range(len(training.hidden))
    return Block(
        training,
        settings["output"],
        tuple(Segment(*segment) for segment in settings["course"]),
        settings["seeds"],
        {
            schedule: [Weights(*(arrays[name] for name in _names(schedule, d))) for d in depths]
            for schedule in training.schedules
        },
        {schedule: arrays[f"{schedule}.losses"] for schedule in training.schedules},
        settings["notes"],
    )


class Run:
    """One experiment and seed: a block with one of each."""

    def __init__(self, block: Block) -> None:
        self.block = block
        (self.schedule,) = block.weights
        (self.seed,) = block.seeds

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_block(path))

    def save(self, path: Path) -> None:
        self.block.save(path)

    @property
    def layers(self) -> list[Weights]:
        return [Weights(*(v[0] for v in layer)) for layer in self.block.weights[self.schedule]]

    def stack(self, backend: Backend) -> Stack:
        return self.block.stack(backend, self.schedule)

    def curves(self) -> list[dict[str, Any]]:
        """A row for each epoch, in the order trained. Errors are per sample, summed over units."""
        layers = self.layers
        losses = self.block.losses[self.schedule][0]
        turns = [
            (turn, phase[-1].dataset)
            for phase in phase_ends(self.block.course)
            for turn in phase_turns(self.schedule, len(layers), last_phase(phase))
        ]
        return [
            {
                "layer": depth + 1,
                "epoch": epoch + 1,
                "step": step,
                "dataset": dataset,
                "train_error": float(losses[depth, epoch, 0]),
                "valid_error": float(losses[depth, epoch, 1]),
                "units": len(layers[depth].decoder_bias),
            }
            for step, ((_, depth, epoch), dataset) in enumerate(turns, start=1)
        ]
