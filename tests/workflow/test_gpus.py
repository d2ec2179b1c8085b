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
COUNT_LOCKS = """
import fcntl, os, pathlib
from crosswire.models.trainer import Trainer
train_epoch = Trainer.take

def epoch(*arguments):
    for lock in pathlib.Path(os.environ["TMPDIR"]).glob("crosswire-gpus-*/*"):
        fcntl.flock(lock.open(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        print("both GPUs are free")
    return train_epoch(*arguments)

Trainer.take = epoch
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


def test_a_job_that_falls_back_to_the_cpu_frees_its_gpu(built, before_training, tmp_path):
    before_training(built, COUNT_LOCKS)
    built.environment["PYTHONPATH"] += f"{os.pathsep}{tmp_path}"  # a CuPy that cannot work
    built.configure(device="auto", transfer={"learning_rate": 0.02})
    printed = built.run("results/runs/layerwise/rest+images/seed0.npz")
    assert "No usable GPU" in printed and "both GPUs are free" in printed
