"""`crosswire clean` deletes what no target of the settings would use, and nothing else."""

import shutil

import pytest

from crosswire.errors import InputError
from crosswire.estimators.trained import load_run
from crosswire.storage import file_lock

TABLE = "results/table1.csv"
EXPORT = "results/runs/layerwise/audio+audio/seed0.npz"  # of a curriculum that no table needs
# Leaves a checkpoint, and fails.
INTERRUPTION = """
from crosswire import storage
storage.CHECKPOINT_SECONDS, save = 0, storage.save
storage.save = lambda *arguments: (save(*arguments), 1 / 0)
"""


@pytest.fixture
def clean(built, study_in):
    command = study_in(built.path)
    command.command[-1] = "clean"
    return command.run


def files(study, pattern="*"):
    paths = (study / "results").rglob(pattern)
    return {str(path.relative_to(study.path)) for path in paths if not path.is_dir()}


def test_only_the_results_of_other_settings_go(built, clean):
    old = files(built, "seeds*.npz") | files(built, "scores/**/*.csv")
    old |= files(built, "baselines/*/*.csv")
    built.configure(transfer={"learning_rate": 0.02})
    built.run(TABLE, EXPORT)
    model = min(path for path in old if path.endswith(".npz"))
    shutil.copy(built / model, built / model.replace(".npz", ".best.npz"))
    (built / "results/runs/images.1/seeds0-0.0123456789ab.npz").write_text("named like ours")
    before = files(built)

    listed = clean()
    assert model in listed and "results/earlier/2" in listed and files(built) == before
    assert ".npz" not in clean("--config", "transfer={sweep: {learning_rate: [0.01, 0.02]}}")
    assert "Deleted" in clean("--yes")
    assert before - files(built) == old
    assert built.plan(TABLE, EXPORT) == {}
    with pytest.raises(InputError, match="crosswire clean"):
        load_run(next((built / "results/earlier").iterdir()), device="cpu")


def test_a_users_file_among_unused_data_stays(built, clean):
    (folder,) = built.path.glob("results/data/images/prepared-*")
    (folder / "notes.txt").write_text("mine")
    (read,) = built.path.glob("results/data/audio/prepared-*/train.npy")
    plain, more = {"whitening": "none"}, {"kind": "array", "source": str(read)}
    built.configure(datasets={"images": plain, "audio": plain, "more": more})
    clean("--yes")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"] and read.exists()
    assert not files(built, "seeds*.npz") and (built / TABLE).exists()
    assert "patches" not in built.plan()
    clean("--yes", "--config", "datasets={images: {patches: 50}}")
    assert not list(folder.parent.glob("patches-*"))


def test_a_checkpoint_stays_for_as_long_as_its_job_would_go_on(built, clean, before_training):
    before_training(built, INTERRUPTION)
    built.run("results/runs/layerwise/audio+rest/seed0.npz", "--forcerun", "train", succeeds=False)
    assert files(built, "checkpoints/**/*")
    assert "Nothing to clean" in clean("--yes")
    clean("--yes", "--config", "transfer={learning_rate: 0.02}")
    assert not files(built, "checkpoints/**/*")


@pytest.mark.parametrize("lock", ["lock", "of-a-run-that-is-planning.lock"])
def test_nothing_is_deleted_under_a_live_run(built, clean, lock):
    built.configure(transfer={"learning_rate": 0.02})
    before = files(built)
    with file_lock(built / ".snakemake/runs" / lock):
        assert "run is using" in clean("--yes", succeeds=False)
    assert files(built) == before


def test_trained_seeds_stay_until_a_larger_block_has_taken_them_over(built, clean):
    models = files(built, "seeds*.npz")
    built.configure(transfer={"seeds": 2})
    clean("--yes")
    assert files(built, "seeds*.npz") == models
    built.run("results/runs/layerwise/audio+images/seed1.npz")
    before = built.plan()
    assert "audio.1/images.1/seeds0-0" in clean("--yes")
    assert built.plan() == before
