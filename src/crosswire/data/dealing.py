"""Which split each file, stretch or row goes to.

No group and no set of copies lies in two splits, and every class is in training.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.data.splits import SPLITS, source_order, split_sizes
from crosswire.errors import InputError

logger = logging.getLogger(__name__)

Positions = NDArray[np.intp]
TRAIN, TEST, VALID = range(3)
DROPPED = -1
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["test", "testing", "t10k"], TEST),
    **dict.fromkeys(["valid", "val", "validation", "dev"], VALID),
}


class Field(NamedTuple):
    """A text for each item, as its position among `names`."""

    codes: Positions
    names: list[str]

    @classmethod
    def of(cls, texts: Sequence[str], loosely: bool = False) -> Self:
        """`loosely` takes S01 and s1 for one name, since telling them apart could leak.

        Otherwise Cat and cat are one, but the letters A and a are two.
        """
        same = _loose if loosely else lambda text: text.casefold() if text[1:] else text
        keys = {text: same(text) for text in sorted(set(texts))}
        spelt = {key: text for text, key in reversed(keys.items())}
        ordered = np.array(list(spelt), object)[source_order(spelt)].tolist()
        places = {key: place for place, key in enumerate(ordered)}
        codes = np.fromiter((places[keys[text]] for text in texts), np.intp, len(texts))
        return cls(codes, [spelt[key] for key in ordered])

    def text(self, item: int) -> str:
        return self.names[int(self.codes[item])]


class Fields(NamedTuple):
    labels: Field | None = None
    groups: Field | None = None
    splits: Field | None = None

    @classmethod
    def of(cls, texts: Mapping[str, Sequence[str]]) -> Self:
        return cls(**{role: Field.of(each, role != "labels") for role, each in texts.items()})

    def take(self, items: Any) -> Self:
        return type(self)(*(each and each._replace(codes=each.codes[items]) for each in self))


def deal_items(copies: Positions, fields: Fields) -> NDArray[np.int8]:
    """Each item's position in SPLITS, or DROPPED.

    Copies have one number in `copies`, and those numbers give the order of dealing. Groups are
    dealt in an order that their names fix.
    """
    _, units = np.unique(fields.groups.codes if fields.groups else copies, return_inverse=True)
    labels = fields.labels.codes if fields.labels else None
    if fields.splits:
        numbers = _fixed(fields.splits, fields.groups)
        if VALID not in numbers:
            free = np.flatnonzero(numbers == TRAIN)
            _, own = np.unique(units[free], return_inverse=True)
            numbers[free] = _deal(own, None if labels is None else labels[free], [VALID])
    else:
        numbers = _deal(units, labels, [TEST, VALID])
    if fields.groups or fields.splits:
        _drop_straddling_copies(numbers, copies)
    for number, split in enumerate(SPLITS):
        if number not in numbers:
            raise InputError(f"the {split} split is left empty by the fixed splits, or by copies")
    require_classes(fields, np.flatnonzero(numbers == TRAIN))
    return numbers


def ranks_within(classes: Positions) -> Positions:
    """For each item, how many before it are of its class."""
    counts, ranks = np.bincount(classes), np.empty(len(classes), np.intp)
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    ranks[np.argsort(classes, kind="stable")] = np.arange(len(classes)) - firsts
    return ranks


def require_classes(fields: Fields, trained: Positions) -> None:
    if fields.labels and len(
        lost := np.setdiff1d(fields.labels.codes, fields.labels.codes[trained])
    ):
        raise InputError(
            f"labels: the class {fields.labels.names[lost[0]]!r} has no training row. Raise "
            "`patches`, or give the training split an example of it"
        )


def members_of(numbers: NDArray[np.int8], fields: Fields) -> dict[str, Positions]:
    """Each split's items in order, but one of each class first, so that a few leave none out."""
    members = {split: np.flatnonzero(numbers == number) for number, split in enumerate(SPLITS)}
    for split, items in members.items() if fields.labels else ():
        later = np.ones(len(items), bool)
        later[np.unique(fields.labels.codes[items], return_index=True)[1]] = False  # type: ignore[union-attr]
        members[split] = items[np.argsort(later, kind="stable")]
    return members


def first_of_each(members: Mapping[str, Positions], patches: int) -> dict[str, Positions]:
    """`patches` items at most. What one split lacks of its share, the others make up."""
    counts = {split: min(size, len(members[split])) for split, size in split_sizes(patches).items()}
    for split, items in members.items():
        counts[split] = min(len(items), counts[split] + patches - sum(counts.values()))
    return {split: items[: counts[split]] for split, items in members.items()}


def _deal(units: Positions, labels: Positions | None, held_out: list[int]) -> NDArray[np.int8]:
    """Training takes the first of the units, which are numbered from 0, and `held_out` the last."""
    sizes = np.bincount(units)
    if len(sizes) <= len(held_out):
        raise InputError(
            f"there are only {len(sizes)} group(s) or distinct sample(s) to deal, but training, "
            "test and validation splits that share none need at least 3"
        )
    # A unit that would swamp a held-out split, such as blank rows, goes to training.
    large = sizes > np.median(sizes) * max(2, len(sizes) / 100)
    needed, place = np.zeros(len(sizes), bool), np.zeros(len(sizes))
    if labels is not None:
        pairs = np.unique(units * (labels.max() + 1) + labels)
        owners, classes = np.divmod(pairs, labels.max() + 1)
        needed[owners[np.unique(classes, return_index=True)[1]]] = True
        if len(pairs) == len(sizes):  # a unit has one class, so each class can get its shares
            place = (ranks_within(classes) + 0.5) / np.bincount(classes)[classes]
    spare = int((~needed).sum())
    if spare < len(held_out):
        raise InputError(
            "labels: with every class in training, no groups are left for test and validation. A "
            "class needs several groups or files, so `labels` and `groups` cannot be one field"
        )
    order, numbers = np.lexsort((place, ~large, ~needed)), np.zeros(len(sizes), np.int8)
    shares, end = list(split_sizes(max(3, len(sizes))).values()), len(sizes)
    for left, number in reversed(list(enumerate(held_out))):
        count = min(shares[number], spare - left)
        numbers[order[end - count : end]] = number
        spare, end = spare - count, end - count
    return numbers[units]


def _fixed(splits: Field, groups: Field | None) -> NDArray[np.int8]:
    for word in splits.names:
        if word.casefold() not in SPLIT_WORDS:
            raise InputError(
                f"splits: {word!r} is not train, test or valid. Set `splits: none` to ignore it"
            )
    numbers = np.array([SPLIT_WORDS[word.casefold()] for word in splits.names], np.int8)
    numbers = numbers[splits.codes]
    if groups:
        last = np.zeros(len(groups.names), np.int8)
        last[groups.codes] = numbers
        if len(torn := np.flatnonzero(last[groups.codes] != numbers)):
            raise InputError(
                f"splits: the group {groups.text(torn[0])!r} is put in two splits. Mend that, or "
                "set `splits: none` to have whole groups dealt"
            )
    return numbers


def _drop_straddling_copies(numbers: NDArray[np.int8], copies: Positions) -> None:
    """Copies stay in the test split if it has one of them, and else in validation."""
    for number, others in ((TEST, (TRAIN, VALID)), (VALID, (TRAIN,))):
        numbers[np.isin(copies, copies[numbers == number]) & np.isin(numbers, others)] = DROPPED
    if dropped := int((numbers == DROPPED).sum()):
        logger.info("Dropped %d sample(s) of which a held-out split has a copy.", dropped)


def _loose(text: str) -> str:
    return re.sub(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+$", "", text.strip().casefold())
