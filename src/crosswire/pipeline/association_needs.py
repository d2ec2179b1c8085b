"""The memory, time and disk of the association studies' jobs."""

from collections.abc import Sequence
from itertools import pairwise

from crosswire.data.splits import split_sizes
from crosswire.pipeline.resources import Request
from crosswire.pipeline.timing import FIT_UPDATE, Effort, descent
from crosswire.settings.association import AssociationSettings, JudgePair, Models
from crosswire.settings.memory import FitSettings, MemorySettings, PairedSettings, TunedSettings

_PIXELS, _TEMPLATE_PIXELS, _SPEECH_VALUES = 784, 50, 1024
_DIGITS = {"mnist-5k": 2500, "fsdd": 1000}  # that the judges learn from; else as many as MNIST has
_PATIENCES = 4  # a training that may stop early lasts about so many times its `patience`


def judges(settings: JudgePair, source: str) -> Request:
    rows, both = _DIGITS.get(source, 60_000), (settings.judge, settings.second_judge)
    fits = (_fit(each, _weights(_PIXELS, *each.hidden), rows) for each in both)
    return Request({}, sum(fits, Effort()), 4000, 2e6)


def study(settings: AssociationSettings, name: str, repeats: int) -> Request:
    pairs, channels = len(settings.pairs), len(settings.pairs[0])
    widths, examples = [_PIXELS] * channels, settings.examples
    kept: list[MemorySettings] = []
    if name in ("digits", "noise"):
        own = settings.noise if name == "noise" else settings
        widths = [_TEMPLATE_PIXELS if name == "noise" else _PIXELS] * channels
        examples = own.examples
        effort = _comparison(own.models, widths, pairs * examples.train)
        kept = [own.models.dla, own.models.dla_tuned]
    elif name == "unpaired":  # five conditions, of which some share their channels
        effort = 5 * _memory(settings.unpaired.dla, widths, pairs * settings.unpaired.examples)
    elif name == "speech":  # once with every speaker, and once without one
        speech, widths = settings.speech, [_SPEECH_VALUES, _PIXELS]
        kept, examples = [speech.dla, speech.dla_tuned], speech.examples
        rows = 10 * examples.train * speech.images_per_recording
        effort = 2 * (_memory(speech.dla, widths, rows) + _memory(speech.dla_tuned, widths, rows))
    else:  # its questions take about three memories' training
        widths, examples = [_PIXELS, _TEMPLATE_PIXELS, _SPEECH_VALUES], settings.senses.examples
        kept = [settings.senses.dla]
        effort = 3 * _memory(settings.senses.dla, widths, 10 * examples.train)
    sizes = [_size(each, widths) for each in kept or [settings.unpaired.dla]]
    rows = 10 * sum(dict(examples).values())
    memory = repeats * (50 * max(sizes) + 4 * rows * (rows / 4 + 8 * max(widths)))
    return Request(
        {"association.repeats_per_job, examples or hidden": memory},
        effort.stacked(repeats),
        disk=5e5 + 8 * sum(sizes) * bool(kept),
    )


def memory(name: str, entry: PairedSettings, shapes: Sequence[tuple[int, int] | None]) -> Request:
    """`shapes` are the channels' samples and values, or None before their download."""
    counts, widths = zip(*(shape or (100_000, 1024) for shape in shapes), strict=True)
    rows, weights = split_sizes(max(counts))["train"], _size(entry, widths)
    effort = _rbms(entry, widths, rows) + _backfit(entry, widths, rows)
    effort += _fit(entry.tuning, weights, rows)
    effort += descent("network", weights, rows * entry.matching.epochs, entry.matching.batch_size)
    size = 24.0 * max(counts) * max(entry.top_units, *widths) * len(widths) + 100 * weights
    return Request({f"the patches of {name}'s channels": size}, effort, disk=16 * weights)


def _comparison(models: Models, widths: Sequence[int], rows: int) -> Effort:
    effort = _memory(models.dla, widths, rows) + _memory(models.dla_tuned, widths, rows)
    for network in (models.backprop, models.backprop_tuned):
        weights = _weights(widths[0], *network.hidden, widths[0])
        effort += len(widths) * (len(widths) - 1) * _fit(network, weights, rows)
    return effort


def _memory(settings: MemorySettings, widths: Sequence[int], rows: int) -> Effort:
    if isinstance(settings, TunedSettings):
        return _rbms(settings, widths, rows) + _fit(settings.backfit, _size(settings, widths), rows)
    return _rbms(settings, widths, rows) + _backfit(settings, widths, rows)


def _rbms(settings: MemorySettings, widths: Sequence[int], rows: int) -> Effort:
    top = _top(settings, widths)
    parts = (settings.channel, _size(settings, widths) - top), (settings.top, top)
    efforts = (
        (1 + 2 * own.gibbs_steps) / 3 * descent("rbm", weights, rows * own.epochs, own.batch_size)
        for own, weights in parts
    )
    return sum(efforts, Effort())


def _backfit(settings: MemorySettings, widths: Sequence[int], rows: int) -> Effort:
    return _fit(settings.backfit, 2 * _top(settings, widths), rows)


def _fit(settings: FitSettings, weights: int, rows: int) -> Effort:
    epochs = min(settings.epochs, _PATIENCES * (settings.patience or settings.epochs))
    effort = descent("fit", weights, rows * epochs, settings.batch_size)
    return effort + Effort(seconds=FIT_UPDATE * effort.updates)


def _size(settings: MemorySettings, widths: Sequence[int]) -> int:
    return sum(_weights(width, *settings.hidden, settings.top_units) for width in widths)


def _top(settings: MemorySettings, widths: Sequence[int]) -> int:
    return len(widths) * settings.hidden[-1] * settings.top_units


def _weights(*widths: int) -> int:
    return sum(a * b for a, b in pairwise(widths))
