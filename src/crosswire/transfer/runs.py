"""Trained networks and their curves, as they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from crosswire import storage
from crosswire.compute.backend import Activation, Backend
from crosswire.errors import InputError
from crosswire.models import user_code
from crosswire.models.learner import Design, Learner, create
from crosswire.models.loop import State, prefixed, under
from crosswire.models.schedules import WHOLE, phase_turns
from crosswire.models.stack import Weights, layer_weights
from crosswire.models.trainer import Losses
from crosswire.settings.training import TrainingSettings
from crosswire.transfer.plan import Course, Stage, last_phase, phase_ends

_KIND = "autoencoder stack"
_SHARED = "layer1"


@dataclass
class Block:
    """A block of seeds after one course, under every schedule."""

    training: TrainingSettings
    output: Activation
    shape: tuple[int, ...]  # of a sample
    course: Course
    seeds: list[int]
    states: dict[str, State]  # by schedule, with a leading axis of seeds
    losses: dict[str, Losses]
    module_texts: dict[str, str] = field(default_factory=dict)  # a record, which is never run
    classes: int = 0

    def design(self, schedule: str) -> Design:
        seeds = tuple(self.seeds)
        return Design(self.training, schedule, seeds, self.shape, self.output, self.classes)

    def learner(self, backend: Backend, schedule: str, study: Path = Path()) -> Learner:
        """A module's file is looked for from the folder `study`."""
        design = self.design(schedule)
        if self.training.module:
            file, name = user_code.file_and_class(self.training.module)
            module = f"{study / file}:{name}"
            if user_code.texts(module) != self.module_texts:
                raise InputError(
                    f"{study / file} has changed since this model was trained. Train again, or put "
                    "back its text, which the model's file holds: load_block(FILE).module_texts"
                )
            design = replace(design, settings=self.training.model_copy(update={"module": module}))
        return create(backend, design, self.states[schedule])

    def of_seeds(self, seeds: Sequence[int]) -> "Block":
        places = [self.seeds.index(seed) for seed in seeds]
        states = {
            schedule: {name: values[places] for name, values in state.items()}
            for schedule, state in self.states.items()
        }
        losses = {schedule: values[places] for schedule, values in self.losses.items()}
        return replace(self, seeds=list(seeds), states=states, losses=losses)

    def run(self, schedule: str, seed: int) -> "Run":
        one = self.of_seeds([seed])
        states, losses = {schedule: one.states[schedule]}, {schedule: one.losses[schedule]}
        return Run(replace(one, states=states, losses=losses))

    def save(self, path: Path) -> None:
        """An array of layer 1 is stored once if the schedules share it."""
        first, *others = self.states.values()
        shared = {
            name: values
            for name, values in prefixed(_SHARED, under(_SHARED, first)).items()
            if all(np.array_equal(values, other[name]) for other in others)
        }
        arrays = dict(shared)
        for schedule, state in self.states.items():
            own = {name: values for name, values in state.items() if name not in shared}
            arrays |= prefixed(schedule, own | {"losses": self.losses[schedule]})
        settings = {
            "training": self.training.model_dump(),
            "output": self.output,
            "shape": self.shape,
            "course": self.course,
            "seeds": self.seeds,
            "module_texts": self.module_texts,
            "classes": self.classes,
        }
        storage.save(path, _KIND, arrays, settings)


def joined(blocks: Sequence[Block]) -> Block:
    """The seeds of blocks that differ in nothing else."""
    first = blocks[0]
    states = {
        schedule: {name: np.concatenate([b.states[schedule][name] for b in blocks]) for name in own}
        for schedule, own in first.states.items()
    }
    losses = {each: np.concatenate([b.losses[each] for b in blocks]) for each in first.losses}
    return replace(first, seeds=[s for b in blocks for s in b.seeds], states=states, losses=losses)


def load_block(path: Path) -> Block:
    arrays, settings = storage.load(path, _KIND)
    training, shared = TrainingSettings(**settings["training"]), under(_SHARED, arrays)
    own = {each: under(each, arrays) for each in training.schedules if f"{each}.losses" in arrays}
    losses: dict[str, Losses] = {schedule: state.pop("losses") for schedule, state in own.items()}
    return Block(
        training,
        settings["output"],
        tuple(settings.get("shape") or shared["encoder"].shape[1:2]),  # format 1 has only stacks
        tuple(Stage(*stage) for stage in settings["course"]),
        settings["seeds"],
        {schedule: prefixed(_SHARED, shared) | state for schedule, state in own.items()},
        losses,
        settings.get("module_texts", {}),
        settings.get("classes", 0),
    )


class Run:
    """One arm and seed: a block with one of each."""

    def __init__(self, block: Block) -> None:
        self.block = block
        (self.schedule,) = block.states
        (self.seed,) = block.seeds

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_block(path))

    def save(self, path: Path) -> None:
        self.block.save(path)

    @property
    def state(self) -> State:
        return {name: values[0] for name, values in self.block.states[self.schedule].items()}

    @property
    def layers(self) -> list[Weights]:
        """A stack's weights."""
        return layer_weights(self.state)

    def curves(self) -> list[dict[str, Any]]:
        """A row for each epoch, in the order trained. Errors are per sample, summed over units.

        Layer 0 is the whole network, end to end.
        """
        block, losses = self.block, self.block.losses[self.schedule][0]
        units = (block.design(self.schedule).inputs, *block.training.hidden)
        turns = [
            (turn, phase[-1].dataset)
            for number, phase in enumerate(phase_ends(block.course))
            for turn in phase_turns(block.training, self.schedule, last_phase(phase), number)
        ]
        return [
            {
                "layer": part + 1,
                "epoch": epoch + 1,
                "step": step,
                "dataset": dataset,
                "train_error": float(losses[part, epoch, 0]),
                "valid_error": float(losses[part, epoch, 1]),
                "units": units[0 if part == WHOLE else part],
            }
            for step, ((_, part, epoch, _), dataset) in enumerate(turns, start=1)
        ]
