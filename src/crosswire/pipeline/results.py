"""Keeps the results with fixed names, such as tables, true to the settings.

A job that writes some notes its recipe's key in results/recipes/NAME/last-used. That key, and no
file's date, says whether they are current.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from crosswire.errors import InputError
from crosswire.pipeline.job import LAST_USED
from crosswire.pipeline.recipes import Recipe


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


def noted(rule: str) -> list[tuple[str, ...]]:
    """The wildcards of each job that has noted a key under a rule's name."""
    folder = Path("results/recipes", rule)
    return [note.parent.relative_to(folder).parts for note in folder.glob(f"*/**/{LAST_USED}")]


def set_aside(name: str, key: str | None, outputs: list[str], earlier: Path) -> None:
    """Move a job's outputs into the folder `earlier`, unless they were made under `key`."""
    note = Path("results/recipes", name, LAST_USED)
    if note.exists() and note.read_text() != key:
        for path in map(Path, outputs):
            if path.is_file() and not path.is_symlink():
                place = earlier / path.relative_to("results")
                place.parent.mkdir(parents=True, exist_ok=True)
                path.rename(place)
            path.unlink(missing_ok=True)
        note.unlink()
