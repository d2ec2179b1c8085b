"""The recipes of the association studies, laid out as the transfer study's are."""

from itertools import pairwise
from typing import Any

from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.resources import OPERATIONS_A_MINUTE, Request
from crosswire.pipeline.study import Study, downloads
from crosswire.pipeline.wildcards import format_seeds, parse_seeds
from crosswire.transfer.plan import seed_blocks

ROOT = "results/association"
JUDGE_FILES = ("judges.npz", "errors.csv")
BLOCK_FILES = ("scores.csv", "examples.npz")

# Each study's kinds of digits, and its share of the settings, as pydantic's `include` takes it.
_KINDS = {
    "digits": ["writing"],
    "noise": [],
    "unpaired": ["writing"],
    "speech": ["speech", "writing"],
}
_SHARES: dict[str, dict[str, Any]] = {
    "digits": {"pairs": True, "examples": True, "models": True},
    "noise": {"pairs": True, "noise": True},
    "unpaired": {"pairs": True, "examples": {"valid", "test"}, "unpaired": True},
    "speech": {"speech": {"examples", "images_per_recording", "dla", "dla_tuned"}},
}
_PIXELS = 1024


class Association:
    def __init__(self, study: Study) -> None:
        self.sources, self.recipe = study.sources, study.recipe
        self.settings = study.settings.association

    def read(self, sense: str) -> Recipe:
        source, holds = self.settings.digits, "digits"
        if sense == "speech":
            source, holds = self.settings.speech.recordings, "audio"
        settings = {"holds": holds, "digest": self.sources.digest(source, holds)}
        inputs, output = {"downloads": downloads(source)}, f"{ROOT}/data/{sense}.{{key}}.npz"
        unkeyed = {"source": source}
        return self.recipe("association_read", settings, inputs, output, costly=True, unkeyed=unkeyed)

    def judges(self, sense: str) -> Recipe:
        judges = (self.settings.speech if sense == "speech" else self.settings).judges
        inputs, output = {"digits": self.read(sense)}, f"{ROOT}/judges/{sense}.{{key}}"
        request = Request(minutes=50, spare_megabytes=4000)
        return self.recipe("association_judges", judges, inputs, output, JUDGE_FILES, request, True)

    def study(self, study: str, seeds: str) -> Recipe:
        inputs = {kind: self.read(kind) for kind in _KINDS[study]}
        inputs |= {f"{kind}_judges": self.judges(kind) for kind in _KINDS[study]}
        share = self.settings.model_dump(include=_SHARES[study])
        output, request = f"{ROOT}/{study}/repeats{seeds}.{{key}}", self._request(study, seeds)
        return self.recipe("association_study", share, inputs, output, BLOCK_FILES, request, True)

    def gather(self, study: str) -> Recipe:
        blocks = seed_blocks(self.settings.repeats, self.settings.repeats_per_job)
        inputs = {"blocks": [self.study(study, format_seeds(repeats)) for repeats in blocks]}
        return self.recipe(f"association_gather/{study}", {}, inputs)

    def report(self, study: str) -> Recipe:
        inputs = {
            "scores": f"{ROOT}/{study}/scores.csv",
            "blocks": self.gather(study).inputs["blocks"],
            "judges": list(map(self.judges, _KINDS[study])),
        }
        counts = {"unpaired": self.settings.unpaired.examples * len(self.settings.pairs)}
        settings = {"study": study, "kinds": _KINDS[study], "pairs": counts.get(study)}
        return self.recipe(f"association_report/{study}", settings, inputs)

    def _request(self, study: str, seeds: str) -> Request:
        """Sized as if every model were the tuned memory."""
        section: Any = getattr(self.settings, study if study in ("speech", "noise") else "", self.settings)
        tuned, repeats = getattr(section, "models", section).dla_tuned, len(parse_seeds(seeds))
        widths = (_PIXELS, *tuned.hidden, tuned.top_units, tuned.hidden[-1])
        weights = repeats * sum(a * b for a, b in pairwise(widths))
        rows = 10 * sum(dict(section.examples).values())
        epochs = tuned.channel.epochs + tuned.top.epochs + tuned.backfit.epochs
        memory = {
            "association: the widths or repeats_per_job": 100.0 * weights,
            "association: examples or repeats_per_job": 4 * repeats * rows * (rows / 4 + 8 * max(widths)),
        }
        return Request(memory, 20 * weights * rows * epochs / OPERATIONS_A_MINUTE["cpu"])
