"""Runs `crosswire` and its jobs in forks of a process that has already done the imports.

Those are most of a tiny study's time. A test of the processes themselves asks for real ones.
"""

import multiprocessing
import os
import runpy
import socket
import socketserver
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def crosswire(folder, arguments):
    """Its exit status, and what it printed."""
    with TemporaryDirectory() as scratch:
        given = folder, arguments, dict(os.environ), Path(scratch)
        process = _CONTEXT.Process(target=_main, args=given)
        process.start()
        process.join()
        return process.exitcode, Path(scratch, "printed").read_text()


def _main(folder, arguments, environment, scratch):
    from snakemake.script import PythonScript

    from crosswire.cli import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    file = os.open(scratch / "printed", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for number in (1, 2):
        os.dup2(file, number)

    # Snakemake will have threads, so the jobs are forked from a copy that is made before them.
    address = str(scratch / "jobs")
    server = _JobServer(address, _Job)
    jobs = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    jobs.start()
    PythonScript.execute_script = lambda _, script, edit=False: _run_job(address, script)
    sys.argv = ["crosswire", *arguments]
    try:
        main()
    finally:
        jobs.kill()


def _run_job(address, script):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(f"{Path.cwd()}\n{script}\n".encode())
        if connection.recv(1) != b"+":
            raise subprocess.CalledProcessError(1, script)


class _JobServer(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


class _Job(socketserver.StreamRequestHandler):
    def handle(self):
        folder, script = (self.rfile.readline().decode().removesuffix("\n") for _ in range(2))
        os.chdir(folder)
        runpy.run_path(script, run_name="__main__")
        self.wfile.write(b"+")
