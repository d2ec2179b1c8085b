"""How a curriculum becomes a course: a chain of stages, each some epochs on some data.

Curricula that begin alike share their first stages. One job trains a course's last stage, starting
from the job that trained the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

from crosswire.settings.transfer import REST, phases


class Stage(NamedTuple):
    dataset: str
    epochs: int
    continues: bool = False  # the second half of a phase, not a new one
    paced_by: str = ""  # whose training rows make an epoch, if their number may not be its own


Course = tuple[Stage, ...]


def course_of(
    curriculum: str,
    epochs_per_layer: int,
    same_size: Callable[[str, str], bool] = lambda source, target: True,
    cut: bool = True,
) -> Course:
    """The stages of a curriculum such as `audio+images`. Phases at rest have none.

    In every phase an epoch is as many rows as the target has for training. The target is the last
    data set, or the one after `@` in a part of a longer curriculum, as in `audio+rest@images`.
    """
    sequence, _, target = curriculum.partition("@")
    listed = phases(sequence)
    # One phase is cut at its midpoint, which is where two-phase curricula branch off.
    names = listed * 2 if cut and len(listed) == 1 else listed
    share, remainder = divmod(epochs_per_layer, len(names))
    lengths = [share] * (len(names) - 1) + [share + remainder]
    active = [pair for pair in zip(names, lengths, strict=True) if pair[0] != REST and pair[1]]
    stages = []
    for index, (name, epochs) in enumerate(active):
        pace = target or active[-1][0]
        own_pace = name == pace or same_size(name, pace)
        stages.append(Stage(name, epochs, len(listed) == 1 and index > 0, "" if own_pace else pace))
    return tuple(stages)


def phase_ends(course: Course) -> list[Course]:
    """The prefixes of `course` at which a phase ends."""
    return [
        course[:stop]
        for stop in range(1, len(course) + 1)
        if stop == len(course) or not course[stop].continues
    ]


def last_phase(course: Course) -> range:
    """The epochs, counted from 0 for each layer, of the phase that `course` ends with."""
    *_, before, _ = [(), *phase_ends(course)]
    return range(total_epochs(before), total_epochs(course))


def total_epochs(course: Course) -> int:
    return sum(stage.epochs for stage in course)


def seed_blocks(seeds: int, size: int) -> list[range]:
    """Seeds 0 to `seeds` - 1 in the blocks that are trained together."""
    return [range(start, min(start + size, seeds)) for start in range(0, seeds, size)]
