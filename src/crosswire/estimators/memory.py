"""An associative memory of any paired arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from crosswire import compute
from crosswire.association.answers import Recalled, answer, channel_number, cue_rows
from crosswire.association.general import train_channel, train_memories
from crosswire.association.memory_file import StoredMemory
from crosswire.association.norms import Norms
from crosswire.association.pairing import Splits
from crosswire.association.senses import Sense
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.errors import InputError, naming
from crosswire.models.draws import Draws
from crosswire.settings.memory import GeneralSettings

_FEWEST_PAIRS, _VALIDATION_SHARE, _MOST_VALIDATION_PAIRS = 10, 0.1, 1000
_ROWS_FOR_A_GUESS = 256


class AssociativeMemory(BaseEstimator):  # type: ignore[misc]
    """Learns which examples of several channels belong together, and recalls one from the others.

    `tuned=False` is the paper's method, which back-propagates through no channel. `training` takes
    the keys of an entry of `association.memories`, such as `{"hidden": [200], "top_units": 400}`.
    """

    def __init__(
        self,
        *,
        tuned: bool = True,
        training: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.tuned, self.training = tuned, training
        self.device, self.random_state = device, random_state

    def fit(
        self, paired: Mapping[str, ArrayLike], unpaired: Mapping[str, ArrayLike] | None = None
    ) -> Self:
        """By channel, (samples, *shape). Rows at one place in `paired` belong together.

        A tenth of the pairs are set aside, to stop back-fitting and to gauge confidence.
        """
        paired, alone = _checked(paired), _checked(unpaired or {})
        counts = {name: len(rows) for name, rows in paired.items()}
        if len(paired) < 2 or len(set(counts.values())) > 1 or min(counts.values()) < _FEWEST_PAIRS:
            raise InputError(
                f"paired: expected two or more channels with equally many samples, at least "
                f"{_FEWEST_PAIRS}, but found {counts}"
            )
        for name, rows in alone.items():
            if name not in paired or rows.shape[1:] != paired[name].shape[1:]:
                raise InputError(
                    f"unpaired: no paired channel {name} has the shape {rows.shape[1:]}"
                )
        settings, random = (
            GeneralSettings(**self.training or {}),
            check_random_state(self.random_state),
        )
        draws = Draws(compute.select(self.device), [int(random.randint(2**31 - 1))])
        order = random.permutation(min(counts.values()))
        held = min(round(_VALIDATION_SHARE * len(order)), _MOST_VALIDATION_PAIRS)
        senses, channels, splits = [], [], []
        for name, samples in paired.items():
            valid, train = np.split(samples.reshape(len(order), -1)[order], [held])
            rows = np.vstack([train, alone.get(name, train[:0]).reshape(-1, train.shape[1])])
            layout = Layout.guess(samples.shape[1:], rows[:_ROWS_FOR_A_GUESS])
            senses.append(Sense.of(name, layout, rows))
            channels.append(train_channel(senses[-1], rows, settings, draws))
            splits.append(
                Splits(None, *(draws.backend.array(each)[None] for each in (valid, train)))
            )
        name = "dla_tuned" if self.tuned else "dla"
        memory = train_memories(senses, channels, splits, settings, draws, [name])[name]
        norms = Norms.of(memory, [own.valid for own in splits])
        self.stored_ = StoredMemory(memory, senses, None, norms)
        return self

    def recall(self, cues: Mapping[str, ArrayLike]) -> Recalled:
        """What the other channels recall from any of them. NaN marks a hidden value of a cue."""
        check_is_fitted(self)
        return answer(self.stored_, cues)

    def match(self, cues: Mapping[str, ArrayLike], channel: str, candidates: ArrayLike) -> Rows:
        """(cues, candidates): how well each of `channel`'s candidates suits each cue."""
        check_is_fitted(self)
        memory, target = self.stored_.memory, channel_number(self.stored_, channel)
        if not memory.matchers:
            raise InputError("match needs a tuned memory of `fit` or of `association.memories`")

        def signatures(given: Mapping[str, ArrayLike]) -> list[Any]:
            rows = cue_rows(self.stored_, given)
            whole = {own: memory.channels[own].complete(each) for own, each in rows.items()}
            return [memory.signature(each, own, each) for own, each in whole.items()]

        (wanted,) = signatures({self.stored_.senses[target].name: candidates})
        scores = memory.top.backend.dense(sum(signatures(cues)), wanted.mT)
        return np.asarray(memory.top.backend.host(scores)[0] / len(cues))

    def save(self, path: str | Path) -> None:
        """A file for `load` and for `crosswire recall`."""
        check_is_fitted(self)
        self.stored_.save(Path(path), {})

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """Any memory's file, such as a study's dla_tuned.npz."""
        loaded = cls(device=device)
        loaded.stored_ = StoredMemory.load(Path(path), compute.select(device))
        return loaded


def _checked(channels: Mapping[str, ArrayLike]) -> dict[str, Any]:
    checked = {}
    for name, values in channels.items():
        if not (isinstance(name, str) and name.replace("-", "_").isidentifier()):
            raise InputError(f"a channel's name should be letters, digits, _ and -, not {name!r}")
        with naming(name):
            checked[name] = check_array(values, dtype=np.float32, allow_nd=True, input_name=name)
    return checked
