"""The plans of the association studies, laid out as the transfer study's are."""

from typing import Any

from crosswire.errors import InputError
from crosswire.pipeline import association_needs as needs
from crosswire.pipeline.recipes import Plan
from crosswire.pipeline.resources import Request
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


class Association:
    def __init__(self, study: Study) -> None:
        self.sources, self.job, self.settings = study.sources, study.job, study.settings.association
        self.threads = study.threads

    def read(self, sense: str) -> Plan:
        source, holds = self.settings.digits, "digits"
        if sense == "speech":
            source, holds = self.settings.speech.recordings, "audio"
        settings = {"holds": holds, "digest": self.sources.digest(source, holds)}
        inputs = {"downloads": self.sources.downloads(source)}
        return Plan(settings, inputs, Request(disk=4e6, source=source), {"source": source})

    def judges(self, sense: str) -> Plan:
        judges = (self.settings.speech if sense == "speech" else self.settings).judges
        source = self.settings.speech.recordings if sense == "speech" else self.settings.digits
        inputs = {"digits": self.job("association_read", sense)}
        return Plan(judges, inputs, needs.judges(judges, source))

    def study(self, study: str, seeds: str) -> Plan:
        inputs = {kind: self.job("association_read", kind) for kind in _KINDS[study]}
        inputs |= {f"{kind}_judges": self.job("association_judges", kind) for kind in _KINDS[study]}
        share = self.settings.model_dump(include=_SHARES[study])
        request = needs.study(self.settings, study, len(parse_seeds(seeds)))
        return Plan(share, inputs, request, threads=self.threads(len(self._blocks(study))))

    def gather(self, study: str) -> Plan:
        blocks = [self.job("association_study", study, each) for each in self._blocks(study)]
        return Plan({}, {"blocks": blocks})

    def _blocks(self, study: str) -> list[str]:
        # These two decide by tests, which need more repeats than the others' means do.
        own = getattr(self.settings, study) if study in ("unpaired", "senses") else self.settings
        return list(map(format_seeds, seed_blocks(own.repeats, self.settings.repeats_per_job)))

    def memory(self, memory: str, seed: str) -> Plan:
        entry = self._entry(memory)
        datasets = {name: self.sources.origin(name) for name in entry.channels}
        training = entry.model_dump(exclude={"channels", "paired_by"})
        settings: dict[str, Any] = {"training": training, "paired_by": entry.paired_by}
        settings["datasets"] = [(name, each.patch_settings()) for name, each in datasets.items()]
        request = needs.memory(memory, entry, list(map(self.sources.shape, datasets)))
        inputs = {"patches": [self.job("patches", name) for name in datasets]}
        return Plan(settings, inputs, request, threads=self.threads(self.settings.repeats))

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
