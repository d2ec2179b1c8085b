"""The assignment of GPUs, with a stand-in for nvidia-smi."""

import os
import subprocess
import sys

import pytest

from crosswire.pipeline.gpus import usable_gpus

JOB = """
import logging, os, sys
from crosswire.pipeline.gpus import exclusive_gpu
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message)s")
with exclusive_gpu():
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def two_gpus(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho '0, GPU-a'\necho '1, GPU-b'\n")
    tool.chmod(0o755)
    (tmp_path / "cupy.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_each_job_gets_its_own_gpu_and_a_killed_job_frees_it():
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        job = subprocess.Popen([sys.executable, "-c", JOB], text=True, **pipes)
        jobs.append(job)
        return job.stdout.readline().strip()

    jobs = []
    try:
        assert [start(), start(), start()] == ["GPU-a", "GPU-b", "waiting for a free GPU"]
        jobs[1].kill()
        assert jobs[2].stdout.readline().strip() == "GPU-b"
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


@pytest.mark.parametrize(
    ("visible", "expected"),
    [("1", ["GPU-b"]), ("1, 0", ["GPU-b", "GPU-a"]), ("MIG-c", ["MIG-c"]), ("", []), ("-1", [])],
)
def test_only_visible_gpus_are_used(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert usable_gpus() == expected
