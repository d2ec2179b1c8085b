"""`crosswire clean`: list what the current settings no longer use, and delete it if told to."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crosswire.commands.screen import Screen, counted, size
from crosswire.commands.session import Session
from crosswire.commands.unused import Leftover, Survey
from crosswire.errors import InputError
from crosswire.pipeline import run


class Cleaning(Session):
    def __init__(self, arguments: Sequence[str], delete: bool) -> None:
        super().__init__(arguments)
        self.delete, self.screen = delete and not self.options.dryrun, Screen()

    def show(self) -> None:
        if self.options.targets:
            raise InputError("clean takes no target, since it keeps what every target would use")
        self.look(list_rules=True)  # which loads the workflow, and does no more

    def on_load(self) -> None:
        try:
            self._clean()
        except (InputError, OSError) as error:
            raise SystemExit(str(error)) from None

    def _clean(self) -> None:
        if self.delete:
            run.lock_folder()
        # A run that is still planning has not locked the folder, but counts on what it has seen.
        run.require_alone(self.loaded.run)
        say, leftovers = self.screen.say, Survey(self.loaded).leftovers()
        if not leftovers:
            say("Nothing to clean: the current settings use all of the stored data and models.")
            return
        sizes = [sum(file.stat().st_size for file in each.files) for each in leftovers]
        for each, count in zip(leftovers, sizes, strict=True):
            self.screen.line(f"{size(count):>10}  {self.folder / each.path}")
        total = f"{counted(len(leftovers), 'result')} of {size(sum(sizes))} in all"
        if self.delete:
            for each in leftovers:
                _delete(each)
            say(f"\nDeleted {total}, which the current settings no longer use.")
        else:
            say(
                f"\nThe current settings no longer use {total}. That includes any made with a "
                "--configfile, --config or --profile that is not given here. Add --yes to delete "
                "them."
            )
        say("Tables, figures, results/earlier/ and the downloads in resources/ are always kept.")
        if bereft := _tables_behind(leftovers):
            say(
                f"This list has data or models behind the tables in {', '.join(bereft)}. Without "
                "them, load_run cannot open those models until they are trained again."
            )


def _tables_behind(leftovers: Sequence[Leftover]) -> list[str]:
    """The folders whose study.json names one of these results."""
    names = [json.dumps(str(each.path.relative_to("results"))) for each in leftovers]
    manifests = [*Path("results").glob("study.json"), *Path("results/earlier").glob("*/study.json")]
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(manifests)}
    return [f"{path.parent}/" for path, text in texts.items() if any(n in text for n in names)]


def _delete(leftover: Leftover) -> None:
    for file in leftover.files:
        file.unlink()
        with suppress(OSError):  # at the first folder that holds anything else
            for folder in file.parents[:-2]:
                folder.rmdir()
