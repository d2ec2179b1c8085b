"""The workflow as the commands see it. They run Snakemake in their own process, and listen here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.study import Study


class Loaded(NamedTuple):
    workflow: Any  # Snakemake's
    run: str  # the file of this run's settings
    study: Study
    patterns: Mapping[str, list[str]]  # the outputs of each rule that has a recipe
    recipe: Callable[[str, Mapping[str, str]], Recipe]  # from a rule and its wildcards


LISTENERS: list[Callable[[Loaded], None]] = []
