"""One repeat of an entry of `association.memories`: both memories, their rivals and the scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire import storage, tidy
from crosswire.association import rivals
from crosswire.association.general import train_channel, train_memories
from crosswire.association.judge import Classifier
from crosswire.association.memory_file import StoredMemory
from crosswire.association.norms import Norms
from crosswire.association.pairing import Splits
from crosswire.association.partners import Partners, Source, find_partners
from crosswire.association.scoring import COLUMNS
from crosswire.association.senses import Sense
from crosswire.data.rows import Rows
from crosswire.models.draws import Draws
from crosswire.models.memory import Channel, Memory
from crosswire.settings.memory import GeneralSettings, NetworkSettings

MOST_CANDIDATES = 1000
_SHOWN = 12
_JUDGE = NetworkSettings(hidden=(300,), epochs=30, learning_rate=0.02, dropout=0.2, distortion=0.5)

Way = tuple[tuple[int, ...], int]  # the channels of the cues, and that of the recall
Answer = tuple[Rows, Rows | None]  # the scores of (cues, candidates), and what is recalled


def study_memory(
    datasets: Mapping[str, Mapping[str, Any]],
    folders: Sequence[Path],
    paired_by: str,
    settings: GeneralSettings,
    draws: Draws,
    folder: Path,
) -> None:
    """`datasets` has each channel's patch settings, and `folders` its patches."""
    sources = [
        Source.read(name, path, dataset["groups"])
        for (name, dataset), path in zip(datasets.items(), folders, strict=True)
    ]
    partners = find_partners(sources, paired_by, draws.seeds[0])
    senses, channels, splits = [], [], []
    for own, source in enumerate(sources):
        rows = source.rows[partners.trained[own]]
        senses.append(
            Sense.of(source.name, source.layout, rows, datasets[source.name]["kind"] == "audio")
        )
        channels.append(train_channel(senses[-1], rows, settings, draws))
        chosen = {
            split: pairs[: None if split == "train" else MOST_CANDIDATES, own]
            for split, pairs in partners.pairs.items()
        }
        splits.append(
            Splits(**{k: draws.backend.array(source.rows[v])[None] for k, v in chosen.items()})
        )
    memories = train_memories(senses, channels, splits, settings, draws)
    notes = {"repeat": draws.seeds[0], "training": settings.model_dump(mode="json")}
    for name, memory in memories.items():
        norms = Norms.of(memory, [own.valid for own in splits])
        StoredMemory(memory, senses, None, norms, datasets).save(folder / f"{name}.npz", notes)
    Examination(senses, channels, splits, partners, paired_by == "label", draws).save(
        memories, folder
    )


@dataclass
class Examination:
    """Each test cue's partner is ranked among all the test examples of its channel."""

    senses: list[Sense]
    channels: list[Channel]
    splits: list[Splits]
    partners: Partners
    by_label: bool  # whether any example of the cue's class is a true partner
    draws: Draws

    def save(self, memories: Mapping[str, Memory], folder: Path) -> None:
        models: dict[str, Callable[[Way], Answer]] = {
            **{name: self._of_memory(memory) for name, memory in memories.items()},
            **{name: self._of_rival(method) for name, method in rivals.RIVALS.items()},
            "cca_on_codes": self._of_rival(rivals.canonical_correlations, on_codes=True),
        }
        rows, shown = [], {}
        for way in self._ways():
            sources, target = way
            direction = (
                f"{'+'.join(self.senses[s].name for s in sources)}>{self.senses[target].name}"
            )
            real = self._rows(target, "test")
            answers = {name: answer(way) for name, answer in models.items()}
            for model, (scores, recalled) in [("real", (None, real)), *answers.items()]:
                for metric, value in self._measures(scores, recalled, target):
                    rows.append((model, self.draws.seeds[0], direction, metric, value))
                if len(sources) == 1 and recalled is not None:
                    shown[f"cue/{sources[0]}/{target}"] = self._rows(sources[0], "test")[:_SHOWN]
                    shown[f"{model}/{sources[0]}/{target}"] = recalled[:_SHOWN]
        tidy.write_csv(
            folder / "scores.csv", COLUMNS, (dict(zip(COLUMNS, r, strict=True)) for r in rows)
        )
        counts = {split: len(pairs) for split, pairs in self.partners.pairs.items()}
        about = {"senses": self.senses, "pairs": counts, "candidates": self.splits[0].test.shape[1]}
        storage.save(folder / "examples.npz", "set of examples", shown, about)

    def _ways(self) -> Iterator[Way]:
        for target in range(len(self.senses)):
            others = tuple(own for own in range(len(self.senses)) if own != target)
            yield from ((sources, target) for sources in dict.fromkeys([*zip(others), others]))

    def _of_memory(self, memory: Memory) -> Callable[[Way], Answer]:
        host = self.draws.backend.host
        signatures = [
            host(memory.signature(split.test, own, split.train))[0]
            for own, split in enumerate(self.splits)
        ]

        def answer(way: Way) -> Answer:
            sources, target = way
            recalled = memory.recall_from({own: self.splits[own].test for own in sources}, target)
            return sum(signatures[own] for own in sources) @ signatures[target].T, host(recalled)[0]

        return answer

    def _of_rival(
        self, method: Callable[..., Any], on_codes: bool = False
    ) -> Callable[[Way], Answer]:
        """With several cues, their standardised scores are added and their recalls averaged."""

        @cache
        def from_one(source: int, target: int) -> tuple[Rows, Rows]:
            (given, cues, _), (wanted, candidates, mean) = (
                self._centred[on_codes][c] for c in (source, target)
            )
            rival = rivals.best(
                method(given, wanted), cues.valid, candidates.valid, self._right("valid")
            )
            scores = rival.score(cues.test, candidates.test)
            scores = (scores - scores.mean(1, keepdims=True)) / (
                scores.std(1, keepdims=True) + 1e-30
            )
            return scores, rival.recall(cues.test) + mean

        def answer(way: Way) -> Answer:
            scores, recalls = zip(*(from_one(source, way[1]) for source in way[0]), strict=True)
            return np.sum(scores, axis=0), None if on_codes else np.mean(recalls, axis=0)

        return answer

    @cached_property
    def _centred(self) -> list[list[tuple[rivals.Side, Splits, Rows]]]:
        """Each channel's rows, and then each channel's codes, around their training mean."""

        def centred(parts: Sequence[Any]) -> tuple[rivals.Side, Splits, Rows]:
            rows = Splits(*(self.draws.backend.host(part)[0] for part in parts))
            mean = rows.train.mean(0)
            rows = Splits(*(part - mean for part in rows))
            return rivals.Side.of(rows.train), rows, mean

        codes = ([*map(c.encode, own)] for c, own in zip(self.channels, self.splits, strict=True))
        return [list(map(centred, self.splits)), list(map(centred, codes))]

    def _measures(
        self, scores: Rows | None, recalled: Rows | None, target: int
    ) -> Iterator[tuple[str, float]]:
        if scores is not None:
            places = rivals.places(scores, self._right("test"))
            yield from ((f"top{count}", float(np.mean(places < count))) for count in (1, 10))
        if recalled is not None:
            yield "rmse", float(np.sqrt(np.square(recalled - self._rows(target, "test")).mean()))
            if self.partners.labels:
                backend = self.draws.backend
                read = self._judges[target](self._for_judge(backend.array(recalled)[None], target))
                yield "accuracy", float(np.mean(backend.host(read)[0] == self._labels("test")))

    @cached_property
    def _judges(self) -> list[Classifier]:
        """Each learns the classes from its channel's real training examples."""
        judges = []
        for own, sense in enumerate(self.senses):
            plain = sense._replace(
                kind="picture" if sense.kind == "picture" else "values", spread=1
            )
            rows, draws = (
                self._for_judge(self.splits[own].train, own)[0],
                self.draws.at("judge", sense.name),
            )
            judges.append(Classifier.train(rows, self._labels("train"), plain, _JUDGE, draws))
        return judges

    def _for_judge(self, rows: Any, own: int) -> Any:
        channel = self.channels[own]
        spread = np.float32(self.senses[own].spread) if channel.rbms[0].gaussian else channel.spread
        return (rows - channel.centre) / spread

    def _rows(self, channel: int, split: str) -> Rows:
        return np.asarray(self.draws.backend.host(getattr(self.splits[channel], split))[0])

    def _labels(self, split: str) -> NDArray[np.intp]:
        assert self.partners.labels
        return self.partners.labels[split][: getattr(self.splits[0], split).shape[1]]

    def _right(self, split: str) -> NDArray[np.bool_]:
        count = getattr(self.splits[0], split).shape[1]
        names = self._labels(split) if self.by_label else np.arange(count)
        return np.asarray(names[:, None] == names)
