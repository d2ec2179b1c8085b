"""The studies of digits. Each trains and scores one block of repeats, and writes it to a folder."""

from collections.abc import Mapping
from pathlib import Path

from crosswire.association import contenders
from crosswire.association.judge import load_judges
from crosswire.association.memory_file import save_memories
from crosswire.association.pairing import (
    Pairing,
    Pairs,
    pair_spoken,
    pair_templates,
    pair_written,
    three_senses,
)
from crosswire.association.questions import ask_open_questions
from crosswire.association.router import train_router
from crosswire.association.scoring import NEW_SPEAKER, Scoreboard, template_judges
from crosswire.data.digits import Digits
from crosswire.models.draws import Draws
from crosswire.settings.association import AssociationSettings, Examples, Models

# The files of digits, under `writing` and `speech`, and their judges' folders, under KIND_judges.
Data = Mapping[str, Path]


def digits(settings: AssociationSettings, data: Data, draws: Draws, folder: Path) -> None:
    """Experiment 1: a written digit recalls its partner."""
    pairing = _written(settings.pairs, settings.examples, data, draws)
    judges = load_judges(data["writing_judges"], draws.backend)
    _compare(pairing, settings.models, Scoreboard(draws, [judges] * len(pairing.senses)), folder)


def noise(settings: AssociationSettings, data: Data, draws: Draws, folder: Path) -> None:
    """Experiment 2: trained on noisy pairs alone, does a model recall the clean template?"""
    pairing = pair_templates(settings.pairs, settings.noise, draws)
    board = Scoreboard(draws, [template_judges(draws.backend)] * len(pairing.senses))
    _compare(pairing, settings.noise.models, board, folder)


def unpaired(settings: AssociationSettings, data: Data, draws: Draws, folder: Path) -> None:
    """Experiment 3: do unpaired examples help? They are the examples that `more_pairs` adds."""
    count, dla, here = settings.unpaired.examples, settings.unpaired.dla, draws.at("dla")
    counts = settings.examples.model_copy(update={"train": 2 * count})
    more = _written(settings.pairs, counts, data, draws)
    few = _written(settings.pairs, counts.model_copy(update={"train": count}), data, draws)
    longer = dla.channel.model_copy(update={"epochs": 2 * dla.channel.epochs})

    from_few = contenders.train_channels(few, dla, here)
    from_more = contenders.train_channels(more, dla, here)
    for_longer = contenders.train_channels(few, dla.model_copy(update={"channel": longer}), here)
    conditions = {
        "pairs": (few, from_few),
        "unpaired_one": (few, from_few[:-1] + from_more[-1:]),
        "unpaired_all": (few, from_more),
        "more_pairs": (more, from_more),
        "more_epochs": (few, for_longer),
    }
    judges = load_judges(data["writing_judges"], draws.backend)
    board = Scoreboard(draws, [judges] * len(few.senses))
    for name, (pairing, channels) in conditions.items():
        board.add(name, contenders.paper_memory(pairing, dla, here, channels)[0].recall, pairing)
    board.save(folder)


def speech(settings: AssociationSettings, data: Data, draws: Draws, folder: Path) -> None:
    """A spoken digit recalls a written one and the reverse, for known speakers and a new one."""
    kinds, own = ("speech", "writing"), settings.speech
    spoken, written = (Digits.load(data[kind]) for kind in kinds)
    board = Scoreboard(draws, [load_judges(data[f"{k}_judges"], draws.backend) for k in kinds])
    pairings = {
        suffix: pair_spoken(spoken, written, own, bool(suffix), draws)
        for suffix in ("", NEW_SPEAKER)
    }
    for suffix, pairing in pairings.items():
        memories = {
            "dla": contenders.paper_memory(pairing, own.dla, draws.at("dla"))[0],
            "dla_tuned": contenders.tuned_memory(pairing, own.dla_tuned, draws.at("dla_tuned")),
        }
        board.add_real(pairing, suffix)
        for name, memory in memories.items():
            board.add(name, memory.recall, pairing, suffix)
        nearest = contenders.nearest_neighbour(pairing, draws.backend)
        board.add("nearest_neighbour", nearest, pairing, suffix)
        if not suffix:
            save_memories(folder, memories, None, pairing, own, draws.seeds[0])
    board.save(folder)


def senses(settings: AssociationSettings, data: Data, draws: Draws, folder: Path) -> None:
    """The paper's open questions, on a written digit, a template and a spoken digit."""
    spoken, written = (Digits.load(data[kind]) for kind in ("speech", "writing"))
    heard, seen = (load_judges(data[f"{k}_judges"], draws.backend) for k in ("speech", "writing"))
    board = Scoreboard(draws, [seen, template_judges(draws.backend), heard])
    pairing = three_senses(spoken, written, settings.senses, draws)
    memory = ask_open_questions(pairing, settings.senses, board)
    save_memories(folder, {"dla": memory}, None, pairing, settings.senses, draws.seeds[0])
    board.save(folder)


STUDIES = {
    "digits": digits,
    "noise": noise,
    "unpaired": unpaired,
    "speech": speech,
    "senses": senses,
}


def _written(pairs: Pairs, counts: Examples, data: Data, draws: Draws) -> Pairing:
    return pair_written(Digits.load(data["writing"]), pairs, counts, draws)


def _compare(pairing: Pairing, models: Models, board: Scoreboard, folder: Path) -> None:
    draws = board.draws
    dla, tied = contenders.paper_memory(pairing, models.dla, draws.at("dla"))
    tuned = contenders.tuned_memory(pairing, models.dla_tuned, draws.at("dla_tuned"))
    router = train_router(pairing, draws)
    save_memories(folder, {"dla": dla, "dla_tuned": tuned}, router, pairing, models, draws.seeds[0])
    board.add_real(pairing)
    for name, memory in {"dla": dla, "dla_no_backfit": tied, "dla_tuned": tuned}.items():
        board.add(name, memory.recall, pairing)
    for name, is_tuned in {"backprop": False, "backprop_tuned": True}.items():
        recall = contenders.backprop(pairing, getattr(models, name), is_tuned, draws.at(name))
        board.add(name, recall, pairing)
    board.add("nearest_neighbour", contenders.nearest_neighbour(pairing, draws.backend), pairing)
    board.save(folder)
