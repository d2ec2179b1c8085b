"""The recipes of the transfer study. A method named after a rule takes that rule's wildcards.

A costly result has its recipe's key in its path. So changed settings can never be taken for the old
ones, and changing a value back costs nothing.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from crosswire import catalogue
from crosswire.data.digest import is_verified
from crosswire.errors import InputError
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.resources import Estimates
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.wildcards import format_course, format_seeds, parse_course, parse_seeds
from crosswire.settings.datasets import DerivedDataset
from crosswire.transfer.controls import datasets_of
from crosswire.transfer.plan import course_of, seed_blocks

SPLIT_FILES = ("train.npy", "test.npy", "valid.npy")
PATCH_FILES = (*SPLIT_FILES, "sources.csv", "example.npz")
PREPARED_FILES = (*SPLIT_FILES, "whitener.npz")


def downloads(source: str) -> list[str]:
    return [f"resources/{name}" for name in catalogue.downloads(source)]


class Study:
    """`script` finds a script by its name."""

    def __init__(self, sources: Sources, script: Callable[[str], Path]) -> None:
        self.sources, self.script, self.estimates = sources, script, Estimates(sources)
        self.settings, self.transfer = sources.settings, sources.settings.transfer
        self.datasets = self.settings.all_datasets
        self.compared = datasets_of(self.transfer.curricula)
        # Without the defaults, which are code, so that a new setting changes no key.
        self._training = self.transfer.training.model_dump(exclude_defaults=True)
        for method in ("patches", "screen", "derive", "whiten", "train"):  # shared by many others
            setattr(self, method, cache(getattr(self, method)))

    def recipe(self, name: str, *parts: Any, **more: Any) -> Recipe:
        return Recipe(name, self.script(name.partition("/")[0]), *parts, **more)

    def course(self, curriculum: str) -> str:
        epochs = self.transfer.epochs_per_layer
        return format_course(course_of(curriculum, epochs, self.sources.same_size))

    def unwhitened(self, dataset: str) -> Recipe:
        """The patches that a data set's models are trained on."""
        if dataset not in self.datasets:
            raise InputError(f"datasets: there is no data set called {dataset!r}")
        if isinstance(self.datasets[dataset], DerivedDataset):
            return self.derive(dataset)
        return self.screen(dataset) if self.sources.overlapping(dataset) else self.patches(dataset)

    def models(self, course: str) -> list[Recipe]:
        blocks = seed_blocks(self.transfer.seeds, self.transfer.seeds_per_job)
        return [self.train(course, format_seeds(seeds)) for seeds in blocks]

    def scores(self, curriculum: str, tested_on: Sequence[str] = ()) -> Recipe:
        return self.score(self.course(curriculum), "/".join(sorted(tested_on or self.compared)))

    def manifest(self) -> dict[str, Any]:
        """Where a notebook finds the data and models of Table 1, from results/."""

        def within(recipe: Recipe) -> str:
            return recipe.output.removeprefix("results/")

        datasets = {
            name: {
                "settings": self.datasets[name],
                "patches": within(self.unwhitened(name)),
                "prepared": within(self.whiten(name)),
            }
            for name in self.compared
        }
        curricula, block = self.transfer.curricula, self.transfer.seeds_per_job
        models = {name: list(map(within, self.models(self.course(name)))) for name in curricula}
        return {"datasets": datasets, "models": models, "seeds_per_job": block}

    def download(self, download: str) -> Recipe:
        association = self.settings.association
        named = [self.sources.origin(name)[1].source for name in self.settings.datasets]
        named += [association.digits, association.speech.recordings, *catalogue.CATALOGUE]
        for source in named:
            if origin := catalogue.downloads(source).get(download):
                settings, check = {"source": source}, partial(is_verified, origin, index=SOURCE_INDEX)
                return self.recipe("download", settings, {}, f"resources/{download}", is_right=check)
        raise InputError(f"no source in the config or the catalogue has resources/{download}")

    def patches(self, dataset: str) -> Recipe:
        listed = self.sources.origin(dataset)[1]
        settings = {"dataset": listed.patch_settings(), "digest": self.sources.dataset_digest(dataset)}
        inputs = {"downloads": downloads(listed.source)}
        request, unkeyed = self.estimates.patches(dataset, threads=4), {"source": listed.source}
        output = f"results/data/{dataset}/patches-{{key}}"
        return self.recipe("patches", settings, inputs, output, PATCH_FILES, request, True, unkeyed)

    def screen(self, dataset: str) -> Recipe:
        targets = self.sources.overlapping(dataset)
        inputs = {"patches": self.patches(dataset), "targets": list(map(self.patches, targets))}
        output, request = f"results/data/{dataset}/screened-{{key}}", self.estimates.patches(dataset)
        return self.recipe("screen", {"targets": targets}, inputs, output, PATCH_FILES, request, True)

    def derive(self, dataset: str) -> Recipe:
        derived = self.datasets[dataset]
        assert isinstance(derived, DerivedDataset)
        settings, inputs = derived.patch_settings(), {"patches": self.unwhitened(derived.of)}
        output, request = f"results/data/{dataset}/derived-{{key}}", self.estimates.patches(dataset)
        return self.recipe("derive", settings, inputs, output, PATCH_FILES, request, True)

    def link_patches(self, dataset: str) -> Recipe:
        return self.recipe(f"link_patches/{dataset}", {}, {"patches": self.unwhitened(dataset)})

    def whiten(self, dataset: str) -> Recipe:
        inputs = {"patches": self.unwhitened(dataset)}
        settings = self.sources.origin(dataset)[1].whitening_settings()
        output, request = f"results/data/{dataset}/prepared-{{key}}", self.estimates.whitening(dataset)
        return self.recipe("whiten", settings, inputs, output, PREPARED_FILES, request, True)

    def train(self, course: str, seeds: str) -> Recipe:
        segments, before = parse_course(course), course.rpartition("/")[0]
        name, _, _, paced_by = segments[-1]
        inputs = {
            "data": self.whiten(name),
            "pace": self.unwhitened(paced_by) if paced_by else [],
            "start": self.train(before, seeds) if before else [],
        }
        settings = {"training": self._training, "whitened": self.settings.is_whitened(name)}
        output = f"results/runs/{course}/seeds{seeds}.{{key}}.npz"
        request = self.estimates.training(segments, parse_seeds(seeds))
        return self.recipe("train", settings, inputs, output, request=request, costly=True)

    def export_run(self, schedule: str, curriculum: str, seed: str) -> Recipe:
        self.settings.check_curriculum("the target", curriculum)
        if (number := int(seed.removeprefix("seed"))) >= self.transfer.seeds:
            raise InputError(f"transfer.seeds: is {self.transfer.seeds}, too few for seed {number}")
        if schedule not in self.transfer.schedules:
            raise InputError(f"transfer.schedules: does not list {schedule}")
        block = self.models(self.course(curriculum))[number // self.transfer.seeds_per_job]
        name = f"export_run/{schedule}/{curriculum}/{seed}"
        return self.recipe(name, {"seed": number}, {"block": block})

    def score(self, course: str, tested_on: str) -> Recipe:
        names = tested_on.split("/")
        inputs = {"models": self.models(course), "data": list(map(self.whiten, names))}
        output, request = f"results/scores/{course}/{tested_on}/{{key}}.csv", self.estimates.scoring(names)
        return self.recipe("score", {"tested_on": names}, inputs, output, request=request)

    def baselines(self, dataset: str) -> Recipe:
        inputs, whitened = {"data": self.whiten(dataset)}, self.settings.is_whitened(dataset)
        settings = {"training": self._training, "whitened": whitened, "seeds": self.transfer.seeds}
        output, request = f"results/baselines/{dataset}/{{key}}.csv", self.estimates.scoring([dataset])
        return self.recipe("baselines", settings, inputs, output, request=request)

    def diagnose(self, course: str) -> Recipe:
        name = parse_course(course)[-1].dataset
        inputs = {"models": self.models(course), "data": self.whiten(name)}
        output, request = f"results/diagnostics/{course}/{{key}}.csv", self.estimates.scoring([name])
        return self.recipe("diagnose", {}, inputs, output, request=request)
