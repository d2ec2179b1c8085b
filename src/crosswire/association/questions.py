"""The memories that answer the paper's open questions about three channels.

All are the paper's kind. Where two are compared, their RBMs take equally many updates.
"""

from collections.abc import Sequence
from typing import Any

from crosswire.association import contenders
from crosswire.association.pairing import Pairing
from crosswire.association.scoring import Scoreboard
from crosswire.compute.backend import Array
from crosswire.models.memory import Channel, Memory
from crosswire.models.rbm import RBM
from crosswire.settings.association import SensesSettings


def ask_open_questions(many: Pairing, settings: SensesSettings, board: Scoreboard) -> Memory:
    """Score a memory for each condition, and return the one that had all the triples."""
    dla, draws, xp = settings.dla, board.draws.at("dla"), board.draws.backend.xp
    count, total = settings.few * len(many.digits), many.train[0].shape[1]
    few = many.trained_on([rows[:, :count].copy() for rows in many.train])

    def as_long(part: str) -> Any:
        """The settings under which the few take as many updates in `part` as the many do."""
        training = getattr(dla, part)
        longer = training.model_copy(update={"epochs": training.epochs * total // count})
        return dla.model_copy(update={part: longer})

    def scored(
        name: str, pairing: Pairing, channels: list[Channel], start: RBM | None = None
    ) -> Memory:
        own = as_long("top") if pairing is few else dla
        memory = contenders.paper_memory(pairing, own, draws, channels, start)[0]
        board.add_accuracy(name, memory, many)
        return memory

    good = contenders.train_channels(many, dla, draws)
    poor = contenders.train_channels(few, as_long("channel"), draws)
    whole, base = scored("many_triples", many, good), scored("few_triples", few, good)
    scored("poor_channels", few, poor)
    for own, sense in enumerate(many.senses):
        scored(f"better_{sense.name}", few, _with(poor, own, good[own]))

        # The pairs of the other two lack this channel, which the memory's own recall supplies.
        cues = {other: rows[:, count:] for other, rows in enumerate(many.train) if other != own}
        filled = xp.concatenate([few.train[own], base.recall_from(cues, own)], 1)
        scored(f"pairs_without_{sense.name}", many.trained_on(_with(many.train, own, filled)), good)

    scored(
        "new_sense", few, good, Memory.train(good[:-1], many.train[:-1], dla, draws.at("two")).top
    )
    return whole


def _with(values: Sequence[Array], place: int, value: Array) -> list[Any]:
    return [*values[:place], value, *values[place + 1 :]]
