"""Runs `crosswire` in a fork of a process that has already imported it and read its code.

That is two thirds of a dry run. The jobs that it starts are processes of their own, as always.
"""

import multiprocessing
import os
import sys
from tempfile import NamedTemporaryFile

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def crosswire(folder, arguments):
    """Its exit status, and what it printed."""
    with NamedTemporaryFile("r") as printed:
        given = folder, arguments, dict(os.environ), printed.name
        process = _CONTEXT.Process(target=_main, args=given)
        process.start()
        process.join()
        return process.exitcode, printed.read()


def _main(folder, arguments, environment, printed):
    from crosswire.cli import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    file = os.open(printed, os.O_WRONLY | os.O_APPEND)
    for number in (1, 2):
        os.dup2(file, number)
    sys.argv = ["crosswire", *arguments]
    main()
