"""Keeps the results with fixed names, such as tables, true to the settings.

A job that writes some notes its recipe's key in results/recipes/NAME/last-used. That key, and no
file's date, says whether they are current.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from crosswire.errors import InputError
from crosswire.pipeline.job import LAST_USED
from crosswire.pipeline.recipes import Recipe

_DAY = 24 * 3600


class Results:
    """`root` holds results/ and resources/."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / "results"

    def date_before(self, run: Path) -> None:
        """Make the run's own file newer than every result, whatever any clock or archive says.

        As an input, that file is how Snakemake is told of an outdated result.
        """
        now = run.stat().st_mtime
        for path in [*self.folder.rglob("*"), *(self.root / "resources").rglob("*")]:
            with suppress(FileNotFoundError):  # a dry run may look on while another run works
                if path.lstat().st_mtime >= now:
                    os.utime(path, (now - 2, now - 2), follow_symlinks=False)

    def is_outdated(self, recipe: Recipe, outputs: Sequence[str]) -> bool:
        """Whether any of these outputs of a job exists, and was made from another recipe."""
        existing = list(filter(os.path.lexists, outputs))
        if recipe.pattern or not existing:
            return not all(recipe.is_right(Path(path)) for path in existing)
        if not (note := self._note(recipe.name)).exists():
            raise InputError(
                f"{existing[0]} would be overwritten, and crosswire has no record of making it. "
                "Move it away, or run in another folder."
            )
        return note.read_text() != recipe.key

    def is_newer(self, inputs: str | list[str], outputs: Sequence[str]) -> bool:
        """Whether Snakemake might take these inputs for newer than the outputs, which exist."""
        files = [Path(path) for path in outputs if not Path(path).is_dir()]
        if not all(file.exists() for file in files):
            return False
        made = min(file.stat().st_mtime for file in files)
        given = [self.root / path for path in ([inputs] if isinstance(inputs, str) else inputs)]
        return any(p.is_dir() or (p.exists() and p.stat().st_mtime > made) for p in given)

    def noted(self, rule: str) -> list[tuple[str, ...]]:
        """The wildcards of each job that has noted a key under a rule's name."""
        folder = self._note(rule).parent
        return [note.parent.relative_to(folder).parts for note in folder.rglob(LAST_USED)]

    def set_aside(self, jobs: Iterable[tuple[str, Recipe | None, list[str]]]) -> Path | None:
        """Move to results/earlier/ what the settings no longer give, and say where if any was.

        `jobs` has the name, recipe (if it still has one) and outputs of each, inputs first.
        """
        earlier = self.folder / "earlier" / time.strftime("%Y-%m-%d_%H.%M.%S")
        moved: set[Path] = set()
        for name, recipe, outputs in jobs:
            if not (note := self._note(name)).exists():
                continue
            if recipe and note.read_text() == recipe.key and moved.isdisjoint(self._inputs(recipe)):
                continue
            moved.update(map(Path, outputs))
            for path in filter(os.path.lexists, map(Path, outputs)):
                if path.is_symlink():
                    path.unlink()
                else:
                    (place := earlier / path.relative_to(self.folder)).parent.mkdir(
                        parents=True, exist_ok=True
                    )
                    path.rename(place)
            note.unlink()
        return earlier if earlier.exists() else None

    def clear_leftovers(self) -> None:
        """Delete what killed jobs half wrote. A cluster job may outlive its run, hence the day."""
        for path in list(self.folder.rglob(".*.partial*")):
            if path.exists() and path.stat().st_mtime < time.time() - _DAY:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _inputs(self, recipe: Recipe) -> Iterator[Path]:
        for paths in recipe.paths.values():
            yield from (self.root / path for path in ([paths] if isinstance(paths, str) else paths))

    def _note(self, name: str) -> Path:
        return self.folder / "recipes" / name / LAST_USED
