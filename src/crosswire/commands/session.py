"""Snakemake in this process, with all that it and its jobs print sent to a file."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import IO, Any

from snakemake.cli import args_to_api, parse_args
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger

from crosswire.commands.arguments import asking
from crosswire.errors import InputError
from crosswire.pipeline.loaded import LISTENERS, Loaded

_KIND_OF_ERROR = re.compile(r"^\w*(Error|Exception):\s+")


class Session:
    """A command says what to do at each step by overriding the methods named `on_`."""

    loaded: Loaded

    def __init__(self, arguments: Sequence[str]) -> None:
        self.errors: list[str] = []
        sys.argv[1:] = arguments  # where the workflow looks for arguments that would be lost
        try:
            with redirect_stderr(io.StringIO()) as said:  # it names the profiles
                self.parser, self.options = parse_args(arguments)
        except SystemExit:
            sys.stderr.write(said.getvalue())
            raise
        except Exception as error:  # such as a profile that is not YAML
            raise InputError(str(error)) from None
        self.folder = Path(self.options.directory or "")

    def on_load(self) -> None:
        """Every rule is known, and the working directory is the study's."""

    def on_plan(self) -> None:
        """Snakemake knows which jobs it has to run."""

    def on_event(self, record: logging.LogRecord) -> None:
        """Anything else that Snakemake logs, from any of its threads."""

    def execute(self, stream: IO[Any]) -> bool:
        """Whether Snakemake succeeded. If not, `cause` has what it said."""
        LISTENERS.append(self._listen)
        logger.addFilter(self._hear)  # Snakemake would remove a handler as it starts
        with _printing_to(stream):
            try:
                return bool(args_to_api(self.options, self.parser))
            except (SystemExit, Exception) as stop:  # a wrong setting, or contradictory options
                self.errors.insert(0, str(stop))
                print(stop, file=stream)
        return False

    def look(self, **mode: bool) -> None:
        """Execute under an option, such as `dryrun`, with which Snakemake runs no job."""
        if others := set(asking(self.options)) - {"dryrun"}:
            raise InputError(f"--{min(others).replace('_', '-')} belongs to `crosswire run`")
        vars(self.options).update(mode)
        with Path(os.devnull).open("w") as nowhere:
            if not self.execute(nowhere):
                raise InputError(self.cause())

    def cause(self) -> str:
        return _KIND_OF_ERROR.sub("", self.errors[0].strip()) if self.errors else "Snakemake failed"

    def _listen(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.on_load()

    def _hear(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())
        if getattr(record, "event", None) == "run_info" or record.msg == NOTHING_TO_BE_DONE_MSG:
            self.on_plan()
        else:
            self.on_event(record)
        return True


@contextmanager
def _printing_to(stream: IO[Any]) -> Iterator[None]:
    """By descriptor, so that it holds for the jobs too."""
    saved = {number: os.dup(number) for number in (1, 2)}
    try:
        for number in saved:
            os.dup2(stream.fileno(), number)
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, original in saved.items():
            os.dup2(original, number)
            os.close(original)
