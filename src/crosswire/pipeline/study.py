"""Where each costly result of a study lives, and what it is made from.

Such a path holds a key of all that the result depends on. So changed settings can never be taken
for the old ones, and changing a value back costs nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from crosswire import catalogue
from crosswire.errors import InputError
from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.wildcards import format_course, format_seeds
from crosswire.settings.datasets import DerivedDataset, origin
from crosswire.settings.study import Settings
from crosswire.transfer.controls import datasets_of
from crosswire.transfer.plan import Course, course_of, seed_blocks

Inputs = dict[str, Any]


class Step(NamedTuple):
    """One job: its output, its recipe and its other inputs."""

    output: str
    recipe: Recipe
    inputs: Inputs


class Study:
    """`script` finds a rule's script by its name."""

    def __init__(self, settings: Settings, sources: Sources, script: Callable[[str], Path]) -> None:
        self.settings, self.sources, self.script = settings, sources, script
        self.datasets = settings.all_datasets
        self.compared = datasets_of(settings.transfer.curricula)
        self.blocks = seed_blocks(settings.transfer.seeds, settings.transfer.seeds_per_job)
        self._training = settings.transfer.training
        self._recipes: dict[tuple[object, ...], Recipe] = {}

    def source_digest(self, source: str, kind: str) -> str:
        return self.sources.digest(source, kind)

    def source(self, source: str) -> list[str]:
        """The downloads that `source` needs."""
        return [f"resources/{name}" for name in catalogue.downloads(source)]

    def patches(self, name: str) -> str:
        return self.extraction(name).output

    def prepared(self, name: str) -> str:
        return self.whitening(name).output

    def models(self, curriculum: str) -> list[str]:
        return self._models(self.course(curriculum))

    def scores(self, curriculum: str, tested_on: Sequence[str] | None = None) -> str:
        return self.scoring(self.course(curriculum), tested_on or self.compared).output

    def baselines(self, name: str) -> str:
        return self.baselining(name).output

    def diagnostics(self, curriculum: str) -> str:
        return self.diagnosis(self.course(curriculum)).output

    def course(self, curriculum: str) -> Course:
        return course_of(curriculum, self.settings.transfer.epochs_per_layer)

    def manifest(self) -> dict[str, Any]:
        """Where a notebook finds the data and models of Table 1, from results/."""

        def within(path: str) -> str:
            return path.removeprefix("results/")

        transfer = self.settings.transfer
        datasets = {
            name: {
                "settings": self.datasets[name],
                "patches": within(self.patches(name)),
                "prepared": within(self.prepared(name)),
            }
            for name in self.compared
        }
        models = {name: list(map(within, self.models(name))) for name in transfer.curricula}
        return {"datasets": datasets, "models": models, "seeds_per_job": transfer.seeds_per_job}

    def downloading(self, file: str) -> Step:
        """`file` is a path within resources/."""
        association = self.settings.association
        named = [origin(self.datasets, name).source for name in self.settings.datasets]
        named += [association.digits, association.speech.recordings, *catalogue.CATALOGUE]
        for source in named:
            if file in catalogue.downloads(source):
                recipe = self._recipe("download", source, {"source": source})
                return Step(f"resources/{file}", recipe, {})
        raise InputError(f"no source in the config or the catalogue has resources/{file}")

    def linking(self, name: str) -> Step:
        inputs = {"patches": self.patches(name)}
        recipe = Recipe(f"link_patches/{name}", self.script("link_patches"), {}, inputs)
        return Step(f"results/data/{name}", recipe, inputs)

    def exporting(self, schedule: str, curriculum: str, seed: int) -> Step:
        transfer = self.settings.transfer
        self.settings.check_curriculum("the target", curriculum)
        if seed >= transfer.seeds:
            raise InputError(f"transfer.seeds: is {transfer.seeds}, too few for seed {seed}")
        if schedule not in transfer.schedules:
            raise InputError(f"transfer.schedules: does not list {schedule}")
        run = f"{schedule}/{curriculum}/seed{seed}"
        inputs = {"block": self.models(curriculum)[seed // transfer.seeds_per_job]}
        recipe = Recipe(f"export_run/{run}", self.script("export_run"), {}, inputs)
        return Step(f"results/runs/{run}.npz", recipe, inputs)

    def extraction(self, name: str) -> Step:
        if name not in self.datasets:
            raise InputError(f"datasets: there is no data set called {name!r}")
        dataset = self.datasets[name]
        settings = dataset.patch_settings()
        if isinstance(dataset, DerivedDataset):
            inputs: Inputs = {"patches": self.patches(dataset.of)}
            recipe = self._recipe("derive", name, settings, inputs)
            return Step(f"results/data/{name}/derived-{recipe.key}", recipe, inputs)
        content = self.sources.digest(dataset.source, dataset.kind, f"datasets.{name}.source")
        settings = {"dataset": settings, "digest": content}
        recipe = self._recipe("patches", name, settings, source=dataset.source)
        inputs = {"downloads": self.source(dataset.source)}
        return Step(f"results/data/{name}/patches-{recipe.key}", recipe, inputs)

    def whitening(self, name: str) -> Step:
        inputs = {"patches": self.patches(name)}
        settings = origin(self.datasets, name).whitening_settings()
        recipe = self._recipe("whiten", name, settings, inputs)
        return Step(f"results/data/{name}/prepared-{recipe.key}", recipe, inputs)

    def training(self, course: Course, seeds: range) -> Step:
        recipe = self._training_recipe(course)
        inputs = {
            "data": self.prepared(course[-1].dataset),
            "start": [self._model(course[:-1], seeds)] if course[:-1] else [],
        }
        return Step(self._model(course, seeds), recipe, inputs)

    def scoring(self, course: Course, tested_on: Iterable[str]) -> Step:
        names = sorted(tested_on)
        inputs = {"models": self._models(course), "data": list(map(self.prepared, names))}
        recipe = self._recipe("score", (course, *names), {"tested_on": names}, inputs)
        output = f"results/scores/{format_course(course)}/{'/'.join(names)}/{recipe.key}.csv"
        return Step(output, recipe, inputs)

    def baselining(self, name: str) -> Step:
        inputs = {"data": self.prepared(name)}
        settings = {
            "training": self._training,
            "whitened": self.settings.is_whitened(name),
            "seeds": self.settings.transfer.seeds,
        }
        recipe = self._recipe("baselines", name, settings, inputs)
        return Step(f"results/baselines/{name}/{recipe.key}.csv", recipe, inputs)

    def diagnosis(self, course: Course) -> Step:
        inputs = {"models": self._models(course), "data": self.prepared(course[-1].dataset)}
        recipe = self._recipe("diagnose", course, {}, inputs)
        return Step(f"results/diagnostics/{format_course(course)}/{recipe.key}.csv", recipe, inputs)

    def _models(self, course: Course) -> list[str]:
        return [self._model(course, seeds) for seeds in self.blocks]

    def _model(self, course: Course, seeds: range) -> str:
        key = self._training_recipe(course).key
        return f"results/runs/{format_course(course)}/seeds{format_seeds(seeds)}.{key}.npz"

    def _training_recipe(self, course: Course) -> Recipe:
        if known := self._recipes.get(("train", course)):
            return known
        name = course[-1].dataset
        settings = {
            "training": self._training,
            "course": course,
            "whitened": self.settings.is_whitened(name),
        }
        start = self._training_recipe(course[:-1]).key if course[:-1] else None
        return self._recipe("train", course, settings, [self.prepared(name), start])

    def _recipe(
        self, rule: str, subject: object, settings: Any, inputs: Any = None, **unkeyed: str
    ) -> Recipe:
        if (rule, subject) not in self._recipes:
            recipe = Recipe(rule, self.script(rule), settings, inputs, **unkeyed)
            self._recipes[rule, subject] = recipe
        return self._recipes[rule, subject]
