"""A run from results/, ready for new photos and recordings."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from crosswire import compute
from crosswire.data.formats import is_kind
from crosswire.data.layout import Layout
from crosswire.data.one_file import patches_of
from crosswire.data.rows import Rows
from crosswire.data.sources import Unusable
from crosswire.data.whitening import Whitener
from crosswire.errors import InputError
from crosswire.estimators.coding import decode_rows, encode_rows, through
from crosswire.models.learner import Learner
from crosswire.settings.datasets import AudioDataset, ImageDataset
from crosswire.transfer.runs import Run, load_block

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class TrainedRun:
    """A network with its data sets' preparation. `dataset` names whose preparation to apply."""

    run: Run
    learner: Learner
    settings: Mapping[str, Mapping[str, Any]]  # by data set, the most recently trained on first
    prepared: Mapping[str, Path]

    def encode(
        self, file: str | Path, dataset: str | None = None, layer: int | None = None
    ) -> Rows:
        """The codes (patches, units) of a photo or recording, cut into adjoining patches.

        A photo's patches run row by row from its top left, and a recording's in time. By default
        the preparation is that of the latest data set of the file's kind.
        """
        path = Path(file).expanduser()
        kinds = {name: settings["kind"] for name, settings in self.settings.items()}
        media = [name for name, kind in kinds.items() if kind in ("images", "audio")]
        fitting = [name for name in media if is_kind(path.name, kinds[name])]
        if not fitting:
            raise InputError(f"{path} is not a photo or recording of a kind that this study has")
        if not path.is_file():
            raise InputError(f"{path} does not exist or is not a file")
        name = _one_of(fitting, "dataset", dataset or fitting[0])
        settings = {**self.settings[name], "source": str(path)}
        chunks = patches_of(
            path, (ImageDataset if kinds[name] == "images" else AudioDataset)(**settings)
        )
        if resized := self._resized(name):
            layout, like = (Layout.load(self.prepared[each]) for each in (name, resized))
            chunks = (layout.resize(chunk, like) for chunk in chunks)
        whitener = self.whitener(resized or name)
        try:
            return np.concatenate([self._codes(whitener.transform(c), layer) for c in chunks])
        except Unusable as reason:
            raise InputError(f"{path}: {reason}") from reason

    def transform(
        self, patches: ArrayLike, dataset: str | None = None, layer: int | None = None
    ) -> Rows:
        """The codes of unwhitened rows, by default prepared as the last phase's were.

        Layers are counted from 1, and the default is the top one.
        """
        rows = _rows(patches, self.learner.design.inputs)
        return self._codes(self.whitener(dataset).transform(rows), layer)

    def inverse_transform(self, codes: ArrayLike, dataset: str | None = None) -> Rows:
        """The unwhitened rows that top codes stand for."""
        blank = np.zeros((1, self.learner.design.inputs), np.float32)
        rows = decode_rows(self.learner, _rows(codes, encode_rows(self.learner, blank).shape[1]))
        return self.whitener(dataset).inverse_transform(rows)

    def _codes(self, rows: Rows, layer: int | None) -> Rows:
        if layer is None:
            return encode_rows(self.learner, rows)
        place = _one_of(range(1, self.learner.depth + 1), "layer", layer) - 1
        return through(self.learner.backend, lambda part: self.learner.codes(part)[place], rows)

    def _resized(self, name: str) -> str | None:
        """The data set that is `name` in this network's shape, if that is not its own."""
        fitting = (
            other
            for other, settings in self.settings.items()
            if settings["kind"] == "resized" and settings["of"] == name
            if Layout.load(self.prepared[other]).shape == self.learner.design.shape
        )
        return next(fitting, None)

    def whitener(self, dataset: str | None = None) -> Whitener:
        name = _one_of(self.settings, "dataset", dataset or next(iter(self.settings)))
        return Whitener.load(self.prepared[name] / "whitener.npz")


def load_run(
    results: str | Path = "results",
    curriculum: str | None = None,
    schedule: str | None = None,
    seed: int = 0,
    device: str = "auto",
) -> TrainedRun:
    """Load a model of Table 1 or of a control, by default the first curriculum and schedule's.

    `results` is the study's folder, or its results/, or a folder in results/earlier/.
    """
    given = Path(results).expanduser()
    found = [each for each in (given / "results", given) if (each / "study.json").is_file()]
    if not found:
        raise InputError(
            f"{given} has no study.json; build results/scores.csv first, or name a folder in "
            "results/earlier/ for the models of earlier settings."
        )
    folder, study = found[0], json.loads((found[0] / "study.json").read_bytes())
    if folder.resolve().parent.name == "earlier":  # results/earlier/DATE, whose models stay put
        folder = folder.resolve().parents[1]
    controls = study.get("controls", {"models": {}, "datasets": {}})
    models = study["models"] | controls["models"]
    files = models[name := _one_of(models, "curriculum", curriculum or next(iter(models)))]
    file = files[min(max(seed, 0) // study["seeds_per_job"], len(files) - 1)]
    if not (folder / file).is_file():
        raise InputError(
            f"The model of {name} is not trained yet, or `crosswire clean` has deleted it. With "
            f"its settings, `crosswire run results/{file}` trains it."
        )
    block = load_block(folder / file)
    if seed not in block.seeds:
        raise InputError(f"seed: the study has no seed {seed}")
    schedules = block.training.schedules
    run = block.run(_one_of(schedules, "schedule", schedule or schedules[0]), seed)
    datasets = study["datasets"] | controls["datasets"]
    names = [*(stage.dataset for stage in reversed(block.course)), *study["datasets"]]
    return TrainedRun(
        run,
        run.block.learner(compute.select(device), run.schedule, folder.resolve().parent),
        {name: datasets[name]["settings"] for name in names},
        {name: folder / datasets[name]["prepared"] for name in names},
    )


def _one_of(choices: Iterable[Choice], what: str, choice: Choice) -> Choice:
    if choice not in choices:
        raise InputError(f"{what}: expected one of {', '.join(map(str, choices))}, not {choice!r}")
    return choice


def _rows(values: ArrayLike, width: int) -> Rows:
    rows = np.asarray(values, np.float32)
    if rows.shape[1:] != (width,) or not len(rows):
        raise InputError(f"expected rows of {width} values, not an array of shape {rows.shape}")
    return rows
