"""The plans of the transfer study. A method named after a rule takes that rule's wildcards."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import Any

from crosswire import catalogue
from crosswire.data.digest import is_verified
from crosswire.errors import InputError
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.pipeline.manifest import manifest
from crosswire.pipeline.recipes import Plan, Recipe
from crosswire.pipeline.resources import Estimates
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.threads import share_of
from crosswire.pipeline.wildcards import (
    CONSTRAINTS,
    format_course,
    format_seeds,
    parse_course,
    parse_seeds,
)
from crosswire.settings.datasets import DerivedDataset, ResizedDataset, origin_name
from crosswire.settings.training import TrainingSettings, plug_ins
from crosswire.transfer.controls import datasets_of, target_of
from crosswire.transfer.plan import course_of, seed_blocks


class Study:
    """`job` gives the recipe of a rule, for the values of its wildcards.

    `cores` gives the run's number of cores, or None on a cluster.
    """

    def __init__(
        self, sources: Sources, job: Callable[..., Recipe], cores: Callable[[], int | None]
    ) -> None:
        self.cores = cores
        self.sources, self.job, self.estimates = sources, job, Estimates(sources)
        self.settings, self.transfer = sources.settings, sources.settings.transfer
        self.compared = datasets_of(self.transfer.curricula)
        self._training, self.learner = self.keyed_training(self.transfer.training)
        self.varied = cache(self._varied)

    def _varied(self, variant: int) -> "Study":
        """The study at one point of a sweep. A run with its settings has the same jobs."""
        sources = Sources(self.sources.variants[variant].settings, self.sources.digests)
        return Study(sources, partial(self.job, variant=variant), self.cores)

    def swept(self, section: str) -> list[tuple[int, dict[str, Any]]]:
        """The number of each variant of `section`, and its value of each swept key."""
        if not (keys := getattr(self.settings, section).sweep):
            raise InputError(
                f"{section}.sweep: is empty. List values, as in sweep: {{corruption: [0, 0.1]}}"
            )
        found = {
            tuple(getattr(getattr(each.settings, section), key) for key in keys): number
            for number, each in enumerate(self.sources.variants)
            if each.section == section
        }
        return [(n, dict(zip(keys, values, strict=True))) for values, n in found.items()]

    def keyed_training(self, training: TrainingSettings) -> tuple[dict[str, Any], list[str]]:
        """A plan's settings for these training keys, and the code that they choose."""
        # Without the defaults, which count as code, so that a new setting changes no key.
        settings: dict[str, Any] = {"training": training.model_dump(exclude_defaults=True)}
        if training.learner != "stack":
            settings["module"] = self.sources.module_texts(training.module)
        return settings, [f"crosswire.learners.{training.learner}.LEARNER"]

    def course(self, curriculum: str) -> str:
        epochs, cut = self.transfer.epochs_per_layer, self.transfer.phases_can_be_cut
        course = course_of(curriculum, epochs, self.sources.same_size, cut)
        names = (self.shaped(stage.dataset, curriculum) for stage in course)
        return format_course(tuple(s._replace(dataset=next(names)) for s in course))

    def shaped(self, dataset: str, curriculum: str) -> str:
        """`dataset` as a curriculum's networks take it: in the shape of their target."""
        sequence, _, target = curriculum.partition("@")
        return self.sources.shaped(dataset, target or target_of(sequence))

    def resized(self, curricula: Sequence[str]) -> dict[str, ResizedDataset]:
        """The data sets of Table 1 that any of `curricula` takes in another shape."""
        names = [self.shaped(name, each) for each in curricula for name in self.compared]
        found = {name: self.settings.all_datasets[name] for name in names}
        return {name: each for name, each in found.items() if isinstance(each, ResizedDataset)}

    def unwhitened(self, dataset: str) -> Recipe:
        """The patches that a data set's models are trained on."""
        if isinstance(self.settings.all_datasets.get(dataset), DerivedDataset):
            return self.job("derive", dataset)
        if isinstance(self.settings.all_datasets.get(dataset), ResizedDataset):
            return self.job("resize", dataset)
        return self.job("screen" if self.sources.overlapping(dataset) else "patches", dataset)

    def unscreened(self, dataset: str) -> Recipe:
        """The patches for a study that deals splits of its own, and so ignores Table 1's."""
        listed = origin_name(self.sources.datasets, dataset) == dataset
        return self.job("patches", dataset) if listed else self.unwhitened(dataset)

    def models(self, course: str) -> list[Recipe]:
        blocks = seed_blocks(self.transfer.seeds, self.transfer.seeds_per_job)
        return [self.job("train", course, format_seeds(seeds)) for seeds in blocks]

    def scores(self, curriculum: str, tested_on: Sequence[str]) -> Recipe:
        return self.job("score", self.course(curriculum), "/".join(sorted(tested_on)))

    def download(self, file: str) -> Plan:
        association = self.settings.association
        named = [self.sources.origin(name).source for name in self.settings.datasets]
        for source in [
            *named,
            association.digits,
            association.speech.recordings,
            self.settings.mnist.source,
            *catalogue.CATALOGUE,
        ]:
            if origin := catalogue.downloads(source).get(file):
                return Plan({"source": source}, is_right=partial(is_verified, origin, SOURCE_INDEX))
        raise InputError(f"no source in the config or the catalogue has resources/{file}")

    def patches(self, name: str) -> Plan:
        dataset = self.sources.origin(name)
        settings: dict[str, Any] = {
            "dataset": dataset.patch_settings(),
            "digest": self.sources.digest_of(name),
        }
        inputs = {"downloads": self.sources.downloads(dataset.source)}
        places = {"source": dataset.source}
        if digest := self.sources.table_digest(name):
            settings["table_digest"], places["table"] = digest, getattr(dataset, "table", "")
        # The samples are a dozen files each, which are soonest done side by side.
        origins = catalogue.downloads(dataset.source).values()
        threads = 1 if any(isinstance(each, catalogue.Packaged) for each in origins) else 4
        return Plan(
            settings, inputs, self.estimates.patches(name, threads), places, threads=threads
        )

    def screen(self, name: str) -> Plan:
        others = self.sources.overlapping(name)
        own, *theirs = (self.job("patches", each) for each in [name, *others])
        inputs = {"patches": own, "targets": theirs}
        return Plan({"targets": others}, inputs, self.estimates.patches(name))

    def derive(self, name: str) -> Plan:
        dataset: Any = self.settings.all_datasets[name]
        inputs = {"patches": self.unwhitened(dataset.of)}
        return Plan(dataset.patch_settings(), inputs, self.estimates.patches(name))

    def resize(self, name: str) -> Plan:
        dataset: Any = self.settings.all_datasets[name]
        inputs = {"patches": self.unwhitened(dataset.of), "like": self.unwhitened(dataset.like)}
        return Plan({}, inputs, self.estimates.patches(name))

    def whiten(self, name: str) -> Plan:
        settings = self.sources.origin(name).whitening_settings()
        return Plan(settings, {"patches": self.unwhitened(name)}, self.estimates.whitening(name))

    def train(self, course: str, seeds: str) -> Plan:
        stages, before = parse_course(course), course.rpartition("/")[0]
        name, _, _, paced_by = stages[-1]
        inputs: dict[str, Any] = {
            "data": self.job("whiten", name),
            "pace": self.unwhitened(paced_by) if paced_by else [],
            "start": self.job("train", before, seeds) if before else [],
        }
        settings = {**self._training, "whitened": self.settings.is_whitened(name)}
        count = len(parse_seeds(seeds))
        # Stages at one depth of Table 1's courses can run side by side.
        beside = {parse_course(self.course(c))[: len(stages)] for c in self.transfer.curricula}
        blocks = ceil(self.transfer.seeds / self.transfer.seeds_per_job)
        threads = self.threads(len(beside) * blocks, count, self.transfer.module)
        at_once = count if self.settings.device == "cuda" else min(count, threads)
        memory = self.estimates.training(stages, at_once).memory
        request = self.estimates.training(stages, count)._replace(memory=memory)
        done = partial(self._trained, course, parse_seeds(seeds))
        return Plan(settings, inputs, request, chosen=self.learner, threads=threads, done=done)

    def threads(self, jobs: int, seeds: int = 1, module: str | None = None) -> int:
        """For each of `jobs` like this one. A module's results would depend on their number."""
        alone = module or self.settings.device == "cuda"
        return 1 if alone else share_of(self.cores(), jobs, seeds)

    def _trained(self, course: str, seeds: range, root: Path) -> list[str]:
        """The blocks, left by another number of seeds, that already hold some of these."""
        paths, wanted = [], set(seeds)
        for file in sorted((root / "results/runs" / course).glob("seeds*.npz")):
            found = re.fullmatch(rf"seeds({CONSTRAINTS['seeds']})\.\w+\.npz", file.name)
            if found and (held := wanted & set(parse_seeds(found[1]))):
                path = self.job("train", course, found[1]).outputs[0]
                if root / path == file:
                    paths.append(path)
                    wanted -= held
        return paths

    def export_run(self, schedule: str, curriculum: str, seed: str) -> Plan:
        self.settings.check_curriculum("the target", curriculum)
        if (number := int(seed.removeprefix("seed"))) >= self.transfer.seeds:
            raise InputError(f"transfer.seeds: is {self.transfer.seeds}, too few for seed {number}")
        if schedule not in self.transfer.schedules:
            raise InputError(f"transfer.schedules: does not list {schedule}")
        block = self.models(self.course(curriculum))[number // self.transfer.seeds_per_job]
        return Plan({"seed": number}, {"block": block})

    def score(self, course: str, tested_on: str) -> Plan:
        names = tested_on.split("/")
        shaped = [self.sources.shaped(name, parse_course(course)[-1].dataset) for name in names]
        inputs = {"models": self.models(course), "data": [self.job("whiten", n) for n in shaped]}
        chosen = [*self.learner, *(f"crosswire.metrics.{m}.errors" for m in plug_ins("metrics"))]
        seeds = min(self.transfer.seeds, self.transfer.seeds_per_job)
        threads = self.threads(len(self.transfer.curricula), seeds, self.transfer.module)
        request = self.estimates.scoring(names)
        return Plan({"tested_on": names}, inputs, request, chosen=chosen, threads=threads)

    def validate(self, course: str) -> Plan:
        """As `score`, on the validation split of the course's last data set."""
        plan = self.score(course, parse_course(course)[-1].dataset)
        return replace(plan, settings=plan.settings | {"split": "valid"}, script="score")

    def table1_sweep(self) -> Plan:
        points, curricula = self.swept("transfer"), self.transfer.curricula
        studies = [self.varied(number) for number, _ in points]
        inputs = {
            "scores": [each.scores(name, self.compared) for each in studies for name in curricula],
            "valid": [s.job("validate", s.course(name)) for s in studies for name in curricula],
        }
        return Plan({"points": [point for _, point in points], "curricula": curricula}, inputs)

    def baselines(self, name: str) -> Plan:
        whitened = self.settings.is_whitened(name)
        settings = {**self._training, "whitened": whitened, "seeds": self.transfer.seeds}
        inputs = {"data": self.job("whiten", name)}
        return Plan(settings, inputs, self.estimates.scoring([name]), chosen=self.learner)

    def diagnose(self, course: str) -> Plan:
        name = parse_course(course)[-1].dataset
        inputs = {"models": self.models(course), "data": self.job("whiten", name)}
        return Plan({}, inputs, self.estimates.scoring([name]), chosen=self.learner)

    def gather_scores(self) -> Plan:
        curricula, names = self.transfer.curricula, self.compared
        inputs = {
            "scores": [self.scores(curriculum, names) for curriculum in curricula],
            "baselines": [self.job("baselines", name) for name in names],
            "sources": [f"results/data/{name}/sources.csv" for name in names],
        }
        return Plan({"curricula": curricula, "manifest": manifest(self)}, inputs)
