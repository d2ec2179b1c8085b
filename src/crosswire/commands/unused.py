"""Which stored results no target of the current settings would use.

A result counts only if a rule gives its name, and results/recipes/ holds a record of its key.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crosswire import catalogue
from crosswire.errors import InputError
from crosswire.pipeline.job import checkpoint_of
from crosswire.pipeline.loaded import Loaded
from crosswire.pipeline.recipes import Recipe, with_their_inputs

_CHECKPOINT = re.compile(r"results/checkpoints/[0-9a-f]{12}")
_SAVED_STATE = re.compile(r"(seed\d+\+)?\d+\.npz|\.\w+\.partial\.npz")
_PLACES = ("source", "table")  # the keys of a data set that name files
# What Snakemake or a job may write into an output folder, beyond the files that its rule declares.
_UNDECLARED = (".snakemake_timestamp", "origins.npz", "places.npz", "dla.npz", "dla_tuned.npz")


class Leftover(NamedTuple):
    rule: str
    path: Path  # of a file, or of the folder that holds the result's files
    files: list[Path]  # with its log


class Survey:
    def __init__(self, loaded: Loaded) -> None:
        self.loaded, self.settings = loaded, loaded.study.settings
        self.keyed = [rule for rule, paths in loaded.patterns.items() if "{key}" in paths[0]]
        self.stored = [*_below("results"), *_below("logs")]

    def leftovers(self) -> list[Leftover]:
        used = with_their_inputs([*self._targets(), *self._built(), *self._unfinished()])
        kept = {Path(path) for recipe in used for path in recipe.outputs}
        kept |= {checkpoint_of(recipe.key, recipe.outputs) for recipe in used}
        # A block of another number of seeds saves the training of a block that is yet to be made.
        missing = (r.plan for r in used if not Path(r.outputs[0]).exists())
        kept |= {Path(path) for plan in missing if plan.done for path in plan.done(Path())}
        sources = list(self._sources())
        return [
            each
            for each in [*self._results(), *self._checkpoints()]
            if each.files and each.path not in kept
            if not any(file.resolve().is_relative_to(s) for file in each.files for s in sources)
        ]

    def _targets(self) -> Iterator[Recipe]:
        """All that the settings list. If one cannot be planned, nothing is safe to call unused."""
        settings, job = self.settings, self.loaded.study.job
        not_listed = {
            "table1_sweep": not settings.transfer.sweep,
            "worth": not settings.worth_pairs(),
            "worth_sweep": not (settings.worth_pairs() and settings.worth.sweep),
        }
        for rule, (first, *_) in self.loaded.patterns.items():
            if "{" not in first and not not_listed.get(rule):
                yield job(rule)
        yield from (job("memory_report", name) for name in settings.association.memories)
        tasks = ("autoencoder", "classifier")
        yield from (job("mnist_table", task) for task in tasks if getattr(settings.mnist, task))
        prepared = (name for name in settings.datasets if Path("results/data", name).exists())
        yield from (job("link_patches", name) for name in prepared)

    def _built(self) -> Iterator[Recipe]:
        """Targets that the settings need not list, such as an exported run of any curriculum."""
        for rule in self.loaded.patterns.keys() - self.keyed:
            for wildcards in filter(None, self._matches(rule, "output")):
                with suppress(InputError):  # the settings no longer have its data set or seed
                    yield self.loaded.study.job(rule, *wildcards.values())

    def _unfinished(self) -> Iterator[Recipe]:
        """Jobs that would go on from a checkpoint, whichever target they were started for."""
        for rule in self.keyed:
            for wildcards in self._matches(rule, "log"):
                if checkpoint_of(wildcards["key"], self._outputs(rule, wildcards)).exists():
                    with suppress(SystemExit, KeyError):  # as above
                        yield self.loaded.recipe(rule, wildcards)

    def _results(self) -> Iterator[Leftover]:
        for rule in self.keyed:
            for wildcards in self._matches(rule, "output"):
                if Path("results/recipes", rule, f"{wildcards['key']}.json").exists():
                    first, *others = map(Path, self._outputs(rule, wildcards))
                    others += [first / name for name in _UNDECLARED]
                    log = self.loaded.workflow.get_rule(rule).log[0].apply_wildcards(wildcards)
                    if files := _plain_files([first, *others]):
                        yield Leftover(rule, first, [*files, *_plain_files([Path(log)])])

    def _checkpoints(self) -> Iterator[Leftover]:
        for folder in map(Path, filter(_CHECKPOINT.fullmatch, self.stored)):
            states = (file for file in folder.rglob("*") if _SAVED_STATE.fullmatch(file.name))
            yield Leftover("checkpoint", folder, _plain_files(states))

    def _sources(self) -> Iterator[Path]:
        """A study may read an earlier result as its data."""
        settings = self.settings
        named = [getattr(d, key, None) for d in settings.datasets.values() for key in _PLACES]
        return (path.resolve() for source in named if source for path in catalogue.locate(source))

    def _matches(self, rule: str, part: str) -> Iterator[dict[str, str]]:
        """The wildcards of each stored output or log of a rule, in the order of its outputs'."""
        definition = self.loaded.workflow.get_rule(rule)
        names = re.findall(r"{(\w+)}", self.loaded.patterns[rule][0])
        for found in filter(None, map(getattr(definition, part)[0].regex().match, self.stored)):
            yield {name: found[name] for name in names}

    def _outputs(self, rule: str, wildcards: Mapping[str, str]) -> list[str]:
        return [pattern.format(**wildcards) for pattern in self.loaded.patterns[rule]]


def _below(top: str) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        yield from (f"{folder}/{name}" for name in sorted([*folders, *files]))


def _plain_files(paths: Iterable[Path]) -> list[Path]:
    """crosswire makes no links among these, and what one leads to may be another study's."""
    return [
        path
        for path in paths
        if path.is_file() and not any(map(Path.is_symlink, [path, *path.parents[:-2]]))
    ]
