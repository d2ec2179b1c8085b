"""The plans of the worth study, laid out as the transfer study's are.

A `start` is a source, or the target itself for the arms that need none.
"""

from functools import cache
from math import prod
from typing import Any

from crosswire.errors import InputError
from crosswire.pipeline.recipes import Plan, Recipe
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import format_seeds, parse_seeds
from crosswire.pipeline.worth_needs import WorthNeeds
from crosswire.settings.datasets import origin_name
from crosswire.transfer.plan import seed_blocks

_SHAPE = "shape."  # no data set has a dot in its name


class Worth:
    def __init__(self, study: Study) -> None:
        self.study, self.sources, self.job = study, study.sources, study.job
        self.settings, self.pairs = study.settings.worth, study.settings.worth_pairs()
        training, self.learner = study.keyed_training(self.settings.training)
        self.training = training | {"spread": self.settings.spread}
        self.needs = WorthNeeds(self.sources)
        self.varied = cache(lambda variant: Worth(study.varied(variant)))

    def groups(self, target: str) -> Plan:
        request = self.study.estimates.patches(target)._replace(disk=1e5)
        return Plan({}, {"patches": self.study.unscreened(target)}, request)

    def starts(self, start: str, like: str, seeds: str) -> Plan:
        """`like` is the target, or just its shape if that is all that the start depends on."""
        settings: dict[str, Any] = {**self.training, "updates": self.settings.source_updates}
        inputs: dict[str, Any] = {}
        if start == like:
            settings["target"], inputs = self._target(like)
        elif like.startswith(_SHAPE):
            settings["shape"] = list(map(int, like.removeprefix(_SHAPE).split("x")))
        else:
            inputs["patches"] = self.study.unscreened(like)
        if self.study.settings.is_generated(start):
            settings["generated"] = start
        elif start != like:
            inputs["source"] = self.study.unscreened(start)
            if "patches" in inputs and self.sources.may_overlap(start, like):
                inputs["origin"] = self._origin(start)
                inputs["target_origin"] = self._origin(like)
        width = prod(settings["shape"]) if "shape" in settings else self.needs.width(like)
        request = self.needs.starts(start, like, width, len(parse_seeds(seeds)))
        return Plan(settings, inputs, request, chosen=self.learner, threads=self._threads())

    def search(self, target: str, start: str, seeds: str) -> Plan:
        plan = self._on_amounts(target, start, seeds)
        plan.settings["search"], plan.threads = self.settings.search.model_dump(), self._threads()
        plan.request = self.needs.search(target, start == target, len(parse_seeds(seeds)))
        return plan

    def linear(self, target: str, start: str, seeds: str) -> Plan:
        plan = self._on_amounts(target, start, seeds)
        plan.request = self.needs.linear(target, start == target, len(parse_seeds(seeds)))
        return plan

    def table(self) -> Plan:
        files, starts = self.results()
        settings = self.settings.model_dump(include={"margin", "amounts"})
        settings |= {"pairs": self.pairs, "starts": starts}
        return Plan(settings, {"results": files})

    def sweep(self) -> Plan:
        points = self.study.swept("worth")
        files = [file for number, _ in points for file in self.varied(number).results()[0]]
        settings = self.table().settings | {"points": [point for _, point in points]}
        return Plan(settings, {"results": files})

    def results(self) -> tuple[list[Recipe], list[tuple[str, str]]]:
        """Every job that the table reads, and the start and the target of each."""
        if not self.pairs:
            raise InputError("worth.pairs: is empty. List a source and a target, as in [a+b]")
        blocks = seed_blocks(self.settings.repeats, self.settings.repeats_per_job)
        own = [(target, target) for _, target in self.pairs]
        jobs = {
            self.job(rule, target, start, format_seeds(seeds)): (start, target)
            for start, target in [*own, *self.pairs]
            for rule in ("worth_search", "worth_linear")
            if rule == "worth_search" or start == target or self.sources.labelled(target)
            for seeds in blocks
        }
        return list(jobs), list(jobs.values())

    def _threads(self) -> int:
        """Each block of repeats has a job for each pair, and one for each target's own arms."""
        blocks = seed_blocks(self.settings.repeats, self.settings.repeats_per_job)
        starts = len(self.pairs) + len({target for _, target in self.pairs})
        return self.study.threads(max(starts, 1) * len(blocks), module=self.settings.module)

    def _on_amounts(self, target: str, start: str, seeds: str) -> Plan:
        about, inputs = self._target(target)
        settings = {**self.training, "target": about, "amounts": self.settings.amounts}
        settings["second_fresh"] = self.settings.second_fresh and start == target
        inputs["starts"] = self.job("worth_starts", start, self._like(start, target), seeds)
        return Plan(settings, inputs, chosen=self.learner)

    def _target(self, target: str) -> tuple[dict[str, Any], dict[str, Any]]:
        about = self.settings.model_dump(include={"folds", "validation_rows"})
        inputs = {
            "patches": self.study.unscreened(target),
            "groups": self.job("worth_groups", target),
        }
        return about | {"labelled": self.sources.labelled(target)}, inputs

    def _like(self, start: str, target: str) -> str:
        """Targets of one shape share a source's networks, unless it may hold some of their data."""
        generated = self.study.settings.is_generated(start)
        if start == target or (not generated and self.sources.may_overlap(start, target)):
            return target
        pictures = self.sources.origin(target).kind in ("images", "audio")
        fits = not generated and self.sources.shaped(start, target) == start
        shape = target in self.study.settings.datasets and self.sources.sample_shape(target)
        return _SHAPE + "x".join(map(str, shape)) if shape and (pictures or fits) else target

    def _origin(self, name: str) -> Recipe:
        """The patches that know their files, and from which those of `name` come one for one."""
        origin = origin_name(self.sources.datasets, name)
        return self.study.unscreened(name) if origin == name else self.study.unwhitened(origin)
