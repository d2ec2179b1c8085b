"""Keeps the results with fixed names, such as tables, true to the settings.

A job that writes some notes its recipe's key in results/recipes/NAME/last-used. That key, and no
file's date, says whether they are current.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from crosswire.errors import InputError
from crosswire.pipeline.job import LAST_USED
from crosswire.pipeline.recipes import Recipe, outputs_of


@cache
def date_before(run: Path, root: Path) -> None:
    """Make the run's own file newer than every result, whatever a clock or an archive says.

    As an input, that file is how Snakemake is told of an outdated result.
    """
    now = run.stat().st_mtime
    for path in [*(root / "results").rglob("*"), *(root / "resources").rglob("*")]:
        with suppress(FileNotFoundError):  # a dry run may look on while another run works
            if path.lstat().st_mtime >= now:
                os.utime(path, (now - 2, now - 2), follow_symlinks=False)


def is_outdated(recipe: Recipe, root: Path) -> bool:
    """Whether an output exists that this recipe would not give."""
    existing = [root / path for path in recipe.outputs if os.path.lexists(root / path)]
    if not (recipe.fixed and existing):
        return not all(map(recipe.plan.is_right or bool, existing))
    if not (note := root / "results/recipes" / recipe.name / LAST_USED).exists():
        raise InputError(
            f"{existing[0]} would be overwritten, and crosswire has no record of making it. "
            "Move it away, or run in another folder."
        )
    return note.read_text() != recipe.key


def newer_inputs(recipe: Recipe, root: Path) -> set[str]:
    """The inputs whose dates could make Snakemake redo a result that exists."""
    made = [root / path for path in recipe.outputs if not (root / path).is_dir()]
    if not all(path.exists() for path in made):
        return set()
    date = min(path.stat().st_mtime for path in made)
    return {
        name
        for name, paths in recipe.inputs.items()
        for path in map(root.joinpath, paths if isinstance(paths, list) else [paths])
        if path.is_dir() or (path.exists() and path.stat().st_mtime > date)
    }


def set_aside(rule: str, patterns: list[str], job: Callable[..., Recipe], earlier: Path) -> None:
    """Move to results/earlier/DATE what a rule has made under a key that is no longer current."""
    results = earlier.parents[1]
    folder = results / "recipes" / rule
    noted = [note.parent.relative_to(folder).parts for note in folder.glob(f"*/**/{LAST_USED}")]
    for values in noted if "{" in patterns[0] else [()]:
        outputs = [results.parent / path for path in outputs_of(patterns, values)]
        if not (existing := list(filter(os.path.lexists, outputs))):
            continue
        try:
            name, key = job(rule, *values).name, job(rule, *values).key
        except InputError:  # the settings no longer have its data set or seed
            name, key = "/".join([rule, *values]), ""
        if (note := results / "recipes" / name / LAST_USED).exists() and note.read_text() != key:
            for path in existing:
                if path.is_symlink():
                    path.unlink()
                else:
                    place = earlier / path.relative_to(results)
                    place.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(place)
            note.unlink()
