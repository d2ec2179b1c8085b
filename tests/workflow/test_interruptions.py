"""The same command again loses no finished epoch, and gives the same bits."""

import os
import signal
from types import SimpleNamespace

import numpy as np
import pytest

from crosswire.pipeline.job import Job
from crosswire.storage import atomic

# A checkpoint after every epoch, a tally of epochs, and a mishap in the middle of the second job.
HOOK = """
import os, resource, signal, time
from pathlib import Path
from crosswire.models.trainer import Trainer
from crosswire import storage

storage.CHECKPOINT_SECONDS = 0
train_epoch, tally = Trainer.take, Path("epochs")

def epoch(*arguments):
    if tally.exists() and len(tally.read_text()) == 4 and not Path("struck").exists():
        Path("struck").touch()
        {mishap}
    with tally.open("a") as file:
        file.write(".")
    return train_epoch(*arguments)

Trainer.take = epoch
"""
MISHAPS = {
    "kill": f"os.killpg(0, {signal.SIGKILL})",
    "kill of Snakemake alone": f"os.kill(os.getpgid(0), {signal.SIGKILL}); time.sleep(600)",
    "time limit": f"os.killpg(0, {signal.SIGTERM})",
    "full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))",
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_training_goes_on_after(mishap, built, first_run, before_training):
    (model,) = built.path.glob("results/runs/audio.1/images.1/*.npz")
    target = model.relative_to(built.path)
    for path in built.path.glob("results/runs/audio.1/**/*.npz"):
        path.unlink()
    before_training(built, HOOK.format(mishap=MISHAPS[mishap]))

    printed = built.run(target, succeeds=False)  # returns only when every job has ended too
    assert not model.exists()
    if mishap == "full disk":
        assert "Make room" in printed and "Traceback" not in printed
    built.run(target)

    # Each of the two jobs trains layer 1 once, and layer 2 under each schedule.
    assert len((built / "epochs").read_text()) == 2 * 3 + (mishap == "full disk")
    with np.load(model) as resumed, np.load(first_run[0] / target) as whole:
        assert resumed.keys() == whole.keys()
        for name in whole:
            np.testing.assert_array_equal(resumed[name], whole[name])
    assert not list((built / "results/checkpoints").iterdir())


def test_a_kill_just_after_a_job_wrote_its_output_still_leads_to_the_table(built, before_training):
    before_training(built, f"import atexit, os\natexit.register(os.killpg, 0, {signal.SIGKILL})\n")
    built.configure(transfer={"learning_rate": 0.02})
    table = (built / "results/table1.csv").read_text()
    built.run("results/table1.csv", "--cores", 1, succeeds=False)
    before_training(built, "")
    assert built.run("results/table1.csv").count("rule train:") == 4
    assert (built / "results/table1.csv").read_text() != table


def test_a_run_that_keeps_its_records_in_a_database_goes_on_after_a_kill(built, before_training):
    command = ["results/runs/layerwise/rest+images/seed0.npz", "--persistence-backend", "db"]
    built.configure(transfer={"learning_rate": 0.02})
    before_training(built, f"import atexit, os\natexit.register(os.killpg, 0, {signal.SIGKILL})\n")
    built.run(*command, succeeds=False)
    before_training(built, "")
    built.run(*command)


def test_two_jobs_for_one_output_do_not_share_a_partial_file(tmp_path):
    path = tmp_path / "model.npz"
    with atomic(path) as first:
        first.write_text("first")
        with atomic(path) as second:
            second.write_text("second")
        assert path.read_text() == "second"
    assert path.read_text() == "first"


def test_two_jobs_for_one_folder_both_finish(tmp_path):
    job = Job.__new__(Job)
    job._snakemake = SimpleNamespace(output=[tmp_path / "patches"])
    with job.folder() as first:
        (first / "rows").write_text("whole")
        with job.folder() as second:
            (second / "rows").write_text("whole")
    assert [path.read_text() for path in tmp_path.rglob("rows")] == ["whole"]


def test_a_live_run_keeps_its_lock(built, before_training):
    built.configure(transfer={"learning_rate": 0.02})
    # One write, or two jobs' words and line ends could interleave and the line never come.
    before_training(built, "import os, time\nos.write(1, b'training\\n')\ntime.sleep(600)\n")
    with built.launch("results/table1.csv", "--cores", 2) as first:
        try:
            assert "training\n" in first.stdout
            assert "cannot be locked" in built.run("results/table1.csv", succeeds=False)
        finally:
            os.killpg(first.pid, signal.SIGKILL)
