"""Where each result of the association studies lives, and what it is made from."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.resources import OPERATIONS_A_MINUTE, Request
from crosswire.pipeline.study import Step, Study
from crosswire.pipeline.wildcards import format_seeds
from crosswire.transfer.plan import seed_blocks

ROOT = "results/association"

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
    """Costly results have a key in their path, as the transfer study's do."""

    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings.association

    def reading(self, kind: str) -> Step:
        source, holds = self.settings.digits, "digits"
        if kind == "speech":
            source, holds = self.settings.speech.recordings, "audio"
        settings = {"holds": holds, "digest": self.study.source_digest(source, holds)}
        recipe = self._recipe("association_read", settings, source=source)
        inputs = {"downloads": self.study.source(source)}
        return Step(f"{ROOT}/data/{kind}.{recipe.key}.npz", recipe, inputs)

    def judging(self, kind: str) -> Step:
        inputs = {"digits": self.reading(kind).output}
        judges = (self.settings.speech if kind == "speech" else self.settings).judges
        recipe = self._recipe("association_judges", judges, inputs)
        return Step(f"{ROOT}/judges/{kind}.{recipe.key}", recipe, inputs)

    def training(self, name: str, repeats: range) -> Step:
        inputs = {kind: self.reading(kind).output for kind in _KINDS[name]}
        inputs |= {f"{kind}_judges": self.judging(kind).output for kind in _KINDS[name]}
        share = self.settings.model_dump(include=_SHARES[name])
        recipe = self._recipe("association_study", share, inputs)
        return Step(f"{ROOT}/{name}/repeats{format_seeds(repeats)}.{recipe.key}", recipe, inputs)

    def gathering(self, name: str) -> Step:
        blocks = seed_blocks(self.settings.repeats, self.settings.repeats_per_job)
        inputs = {"blocks": [self.training(name, repeats).output for repeats in blocks]}
        recipe = self._recipe(f"association_gather/{name}", {}, inputs)
        return Step(f"{ROOT}/{name}/scores.csv", recipe, inputs)

    def rendering(self, name: str) -> Step:
        gathered = self.gathering(name)
        inputs = {
            "scores": gathered.output,
            "first_block": gathered.inputs["blocks"][0],
            "judges": [self.judging(kind).output for kind in _KINDS[name]],
        }
        counts = {"unpaired": self.settings.unpaired.examples * len(self.settings.pairs)}
        settings = {"study": name, "kinds": _KINDS[name], "pairs": counts.get(name)}
        recipe = self._recipe(f"association_report/{name}", settings, inputs)
        return Step(f"{ROOT}/{name}/verdict.txt", recipe, inputs)

    def request(self, name: str, repeats: range) -> Request:
        """Memory and minutes for a cluster, sized as if every model were the tuned memory."""
        sections: dict[str, Any] = {"speech": self.settings.speech, "noise": self.settings.noise}
        section = sections.get(name, self.settings)
        tuned = getattr(section, "models", section).dla_tuned
        widths: Sequence[int] = (_PIXELS, *tuned.hidden, tuned.top_units, tuned.hidden[-1])
        weights = len(repeats) * sum(a * b for a, b in pairwise(widths))
        rows = 10 * sum(dict(section.examples).values())
        epochs = tuned.channel.epochs + tuned.top.epochs + tuned.backfit.epochs
        values = len(repeats) * rows * (rows / 4 + 8 * max(widths))
        return Request(
            megabytes=1500 + round((100 * weights + 4 * values) / 1e6),
            minutes=10 + round(20 * weights * rows * epochs / OPERATIONS_A_MINUTE["cpu"]),
        )

    def _recipe(self, name: str, settings: Any, inputs: Any = None, **unkeyed: str) -> Recipe:
        return Recipe(name, self.study.script(name.split("/")[0]), settings, inputs, **unkeyed)
