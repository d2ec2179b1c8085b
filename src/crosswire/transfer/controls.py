"""Which models each table compares. A control is only ever another curriculum."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, get_args

from crosswire.settings.datasets import Transform
from crosswire.settings.training import GREEDY, JOINT
from crosswire.settings.transfer import REST, phases

THESIS_SWITCHES = ("audio+images", "images+audio")


class Arm(NamedTuple):
    """A way to train, and the chain of data to train on. The thesis calls it an experiment."""

    schedule: str
    curriculum: str


class Effect(NamedTuple):
    """The error of `reference` minus that of `model`, on the switch's target."""

    switch: str
    name: str
    reference: str
    model: str
    obstacle: str = ""  # why it cannot be measured, if so


class Phase(NamedTuple):
    number: int  # from 1
    dataset: str
    so_far: str  # the curriculum that stops after this phase
    fresh: str  # the curriculum that trains this phase alone


def datasets_of(curricula: Iterable[str]) -> list[str]:
    """The data sets that the curricula train on, in order of appearance."""
    names = (name for curriculum in curricula for name in phases(curriculum))
    return [name for name in dict.fromkeys(names) if name != REST]


def target_of(curriculum: str) -> str:
    """The data set trained on last, whose test split judges the curriculum."""
    return [name for name in phases(curriculum) if name != REST][-1]


def is_switch(curriculum: str) -> bool:
    return len(datasets_of([curriculum])) > 1


def sources_of(curriculum: str) -> list[str]:
    return [name for name in datasets_of([curriculum]) if name != target_of(curriculum)]


def without_sources(curriculum: str) -> str:
    """The target's phases alone: `audio+images` gives `rest+images`."""
    target = target_of(curriculum)
    return "+".join(name if name == target else REST for name in phases(curriculum))


def compared(curricula: Sequence[str]) -> list[str]:
    """The curricula of several phases whose target is also trained alone: Table 1's pairs."""
    return [c for c in curricula if c != target_of(c) and target_of(c) in curricula]


def experiment_numbers(curricula: Sequence[str]) -> dict[Arm, int]:
    """Number the experiments in fours, a pair of curricula under both greedy schedules.

    The thesis's pairs keep the thesis's numbers, whatever else is listed and in whatever order.
    The `joint` schedule's come after all of those, in twos.
    """
    pairs = compared(curricula)
    places = {switch: place for place, switch in enumerate(THESIS_SWITCHES) if switch in pairs}
    for switch in pairs:
        places.setdefault(switch, next(place for place in count() if place not in places.values()))
    numbers: dict[Arm, int] = {}
    for switch, place in places.items():
        four = [Arm(s, c) for s in GREEDY for c in (target_of(switch), switch)]
        for number, experiment in enumerate(four, start=4 * place + 1):
            numbers.setdefault(experiment, number)
    after = 4 * max(len(places), len(THESIS_SWITCHES))
    for switch, place in places.items():
        for number, name in enumerate((target_of(switch), switch), start=after + 2 * place + 1):
            numbers.setdefault(Arm(JOINT, name), number)
    return numbers


def effects(
    curricula: Sequence[str], surrogates: Sequence[str], whitening: Mapping[str, str]
) -> list[Effect]:
    """Split each switch's effect into steps that add up to it, one change at a time."""
    return [
        effect
        for switch in compared(curricula)
        if is_switch(switch) and len(phases(switch)) == 2
        for effect in _steps(switch, surrogates, whitening)
    ]


def _steps(switch: str, surrogates: Sequence[str], whitening: Mapping[str, str]) -> list[Effect]:
    source, target = phases(switch)
    restart, half = f"{target}+{target}", without_sources(switch)
    steps = [
        Effect(switch, "total", target, switch),
        Effect(switch, "schedule", target, restart),
        Effect(switch, "exposure", restart, half),
        Effect(switch, "source", half, switch),
    ]
    obstacle = ""
    if rotated := {whitening[source], whitening[target]} & {"pca", "ica"}:
        obstacle = (
            f"under {min(rotated).upper()} whitening, input units do not correspond across data "
            "sets; use whitening none or zca"
        )
    for place, transform in enumerate(dict.fromkeys(surrogates)):
        stand_in = f"{source}_{transform}+{target}"
        suffix = f"_{transform}" if place else ""
        if source.endswith(get_args(Transform)) and f"{source}_{transform}" not in whitening:
            obstacle = f"{source} is a stand-in itself, and has none of its own"
        steps.append(Effect(switch, f"statistics{suffix}", half, stand_in, obstacle))
        steps.append(Effect(switch, f"content{suffix}", stand_in, switch, obstacle))
    return steps


def matrix_cells(datasets: Sequence[str], whitening: Mapping[str, str]) -> list[Effect]:
    """Every source before every target, against the target alone. `name` is the source."""
    cells = []
    for source in datasets:
        for target in datasets:
            mixed = (whitening[source] == "none") != (whitening[target] == "none")
            obstacle = "whitened and unwhitened data cannot share a curriculum" if mixed else ""
            switch = f"{source}+{target}"
            cells.append(Effect(switch, source, target, switch, obstacle))
    return cells


def trained(planned: Iterable[Effect]) -> list[str]:
    """The curricula that measuring these effects takes."""
    pairs = [(effect.reference, effect.model) for effect in planned if not effect.obstacle]
    return list(dict.fromkeys(curriculum for pair in pairs for curriculum in pair))


def phases_of(curriculum: str) -> list[Phase]:
    """Each phase that trains. Resting through the others leaves every phase its epochs."""
    names, target = phases(curriculum), target_of(curriculum)

    def only(start: int, stop: int) -> str:
        part = "+".join(name if start <= i < stop else REST for i, name in enumerate(names))
        # Its epochs stay as long as those of the whole curriculum.
        return part if names[stop - 1] == target else f"{part}@{target}"

    return [
        Phase(i + 1, name, so_far=only(0, i + 1), fresh=only(i, i + 1))
        for i, name in enumerate(names)
        if name != REST
    ]
