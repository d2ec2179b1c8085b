"""The plans of the association studies, laid out as the transfer study's are."""

from itertools import pairwise
from typing import Any

from crosswire.errors import InputError
from crosswire.pipeline.recipes import Plan
from crosswire.pipeline.resources import OPERATIONS_A_MINUTE, Request
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import format_seeds, parse_seeds
from crosswire.settings.memory import PairedSettings
from crosswire.transfer.plan import seed_blocks

# Each study's kinds of digits, and its share of the settings, as pydantic's `include` takes it.
_KINDS = {
    "digits": ["writing"],
    "noise": [],
    "unpaired": ["writing"],
    "speech": ["speech", "writing"],
    "senses": ["speech", "writing"],
}
_SHARES: dict[str, dict[str, Any]] = {
    "digits": {"pairs": True, "examples": True, "models": True},
    "noise": {"pairs": True, "noise": True},
    "unpaired": {"pairs": True, "examples": {"valid", "test"}, "unpaired": {"examples", "dla"}},
    "speech": {"speech": {"examples", "images_per_recording", "dla", "dla_tuned"}},
    "senses": {"senses": {"flipped", "examples", "few", "dla"}},
}
_PIXELS = 1024


class Association:
    def __init__(self, study: Study) -> None:
        self.sources, self.job, self.settings = study.sources, study.job, study.settings.association

    def read(self, sense: str) -> Plan:
        source, holds = self.settings.digits, "digits"
        if sense == "speech":
            source, holds = self.settings.speech.recordings, "audio"
        settings = {"holds": holds, "digest": self.sources.digest(source, holds)}
        inputs = {"downloads": self.sources.downloads(source)}
        return Plan(settings, inputs, unkeyed={"source": source})

    def judges(self, sense: str) -> Plan:
        judges = (self.settings.speech if sense == "speech" else self.settings).judges
        inputs = {"digits": self.job("association_read", sense)}
        return Plan(judges, inputs, Request(minutes=50, spare_megabytes=4000))

    def study(self, study: str, seeds: str) -> Plan:
        inputs = {kind: self.job("association_read", kind) for kind in _KINDS[study]}
        inputs |= {f"{kind}_judges": self.job("association_judges", kind) for kind in _KINDS[study]}
        share = self.settings.model_dump(include=_SHARES[study])
        return Plan(share, inputs, self._request(study, len(parse_seeds(seeds))))

    def gather(self, study: str) -> Plan:
        # These two decide by tests, which need more repeats than the others' means do.
        own = getattr(self.settings, study) if study in ("unpaired", "senses") else self.settings
        blocks = map(format_seeds, seed_blocks(own.repeats, self.settings.repeats_per_job))
        return Plan({}, {"blocks": [self.job("association_study", study, each) for each in blocks]})

    def memory(self, memory: str, seed: str) -> Plan:
        entry = self._entry(memory)
        datasets = {name: self.sources.origin(name) for name in entry.channels}
        training = entry.model_dump(exclude={"channels", "paired_by"})
        settings: dict[str, Any] = {"training": training, "paired_by": entry.paired_by}
        settings["datasets"] = [(name, each.patch_settings()) for name, each in datasets.items()]
        shapes = [self.sources.shape(name) or (100_000, _PIXELS) for name in datasets]
        weights = sum(
            a * b for _, w in shapes for a, b in pairwise((w, *entry.hidden, entry.top_units))
        )
        rows, widest = max(n for n, _ in shapes), max(entry.top_units, *(w for _, w in shapes))
        epochs = (
            entry.channel.epochs + entry.top.epochs + entry.backfit.epochs + entry.tuning.epochs
        )
        size = {
            f"the patches of {memory}'s channels": 24.0 * rows * widest * len(shapes)
            + 100 * weights
        }
        request = Request(size, 10 * weights * rows * epochs / OPERATIONS_A_MINUTE["cpu"])
        return Plan(
            settings, {"patches": [self.job("patches", name) for name in datasets]}, request
        )

    def memory_report(self, memory: str) -> Plan:
        by_label, seeds = self._entry(memory).paired_by == "label", range(self.settings.repeats)
        blocks = [self.job("memory", memory, f"seed{seed}") for seed in seeds]
        return Plan({"by_label": by_label}, {"blocks": blocks})

    def _entry(self, memory: str) -> PairedSettings:
        if memory not in self.settings.memories:
            known = ", ".join(self.settings.memories) or "none"
            raise InputError(f"association.memories: there is no {memory!r}; it has {known}")
        return self.settings.memories[memory]

    def report(self, study: str) -> Plan:
        inputs = {
            "scores": f"results/association/{study}/scores.csv",
            "judges": [self.job("association_judges", kind) for kind in _KINDS[study]],
            **self.gather(study).inputs,
        }
        counts = {"unpaired": self.settings.unpaired.examples * len(self.settings.pairs)}
        settings = {"study": study, "kinds": _KINDS[study], "pairs": counts.get(study)}
        return Plan(settings, inputs, name=f"association_report/{study}")

    def _request(self, study: str, repeats: int) -> Request:
        """Sized as if every model were the tuned memory."""
        section: Any = (
            getattr(self.settings, study) if study in ("speech", "noise") else self.settings
        )
        tuned = getattr(section, "models", section).dla_tuned
        widths = (_PIXELS, *tuned.hidden, tuned.top_units, tuned.hidden[-1])
        weights = repeats * sum(a * b for a, b in pairwise(widths))
        rows = 10 * sum(dict(section.examples).values())
        epochs = tuned.channel.epochs + tuned.top.epochs + tuned.backfit.epochs
        size = 100 * weights + 4 * repeats * rows * (rows / 4 + 8 * max(widths))
        minutes = 20 * weights * rows * epochs / OPERATIONS_A_MINUTE["cpu"]
        return Request({"association.repeats_per_job, examples or hidden": size}, minutes)
