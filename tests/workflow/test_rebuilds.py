"""Never stale, never needless."""

import os
import re
import shutil
import sys

import numpy as np
import yaml

TABLE = "results/table1.csv"
SUMMING_UP = {"gather_scores": 1, "table1": 1}
NAME_THE_SEEDS = """
import os
from crosswire.models.trainer import Trainer
run = Trainer.run
Trainer.run = lambda self, *rest: (os.write(1, f"Trains {self.seeds}".encode()), run(self, *rest))
"""


def times(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if not path.is_dir()}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_touching_and_reordering_rebuild_nothing(built):
    os.utime(built / "images.npy")
    config = built / "config/config.yaml"
    settings = yaml.safe_load(config.read_text())
    settings["transfer"] = dict(reversed(settings["transfer"].items()))
    config.write_text(yaml.safe_dump(dict(reversed(settings.items())), sort_keys=False))
    before = times(built / "results")
    assert "Nothing to be done" in built.run(TABLE)
    assert times(built / "results") == before


def test_more_seeds_train_only_the_new_ones(built, before_training):
    before_training(built, NAME_THE_SEEDS)
    built.configure(transfer={"seeds": 3})
    assert built.plan() == {"train": 4, "score": 3, "baselines": 2, **SUMMING_UP}
    printed = built.run("results/runs/layerwise/images/seed0.npz", "--cores", 4)
    assert sorted(re.findall(r"Trains \((\d),\)", printed)) == ["1", "1", "2", "2"]
    assert "threads: 2" in printed


def test_another_curriculum_trains_only_its_new_stage(built):
    built.configure(transfer={"curricula": ["images", "audio+images", "images+audio"]})
    assert built.plan() == {"train": 1, "score": 1, **SUMMING_UP}


def test_another_metric_or_plot_setting_trains_nothing(built):
    built.configure(transfer={"metric": "top_layer"}, report={"features": 4})
    assert built.plan() == {"table1": 1}


def test_another_learning_rate_extracts_no_patches(built):
    built.configure(transfer={"learning_rate": 0.02})
    assert built.plan() == {"train": 4, "score": 3, "baselines": 2, **SUMMING_UP}


def test_other_audio_leaves_the_image_models_alone(built):
    np.save(built / "audio.npy", np.load(built / "audio.npy")[::-1])
    once = dict.fromkeys(["patches", "link_patches", "whiten", "baselines"], 1)
    assert built.plan() == {**once, "train": 2, "score": 3, **SUMMING_UP}


def test_a_file_added_removed_or_replaced_deep_in_a_folder_is_noticed(study):
    def planned_patches():
        return re.search(r"images/patches-\w+", study.run("results/data/images/train.npy", "-n"))[0]

    deep = study / "photos/2026/june"
    deep.mkdir(parents=True)
    (deep / "a.png").write_bytes(b"first")
    study.configure(datasets={"images": {"kind": "images", "source": "photos", "size": 4}})
    original = planned_patches()
    (deep / "b.png").write_bytes(b"second")
    added = planned_patches()
    (deep / "b.png").unlink()
    assert planned_patches() == original != added

    stamp = (deep / "a.png").stat()
    (deep / "a.png").write_bytes(b"other")  # the same size, and then the same time
    os.utime(deep / "a.png", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert planned_patches() not in (original, added)


def test_forcerun_retrains(built):
    assert built.plan(TABLE, "--forcerun", "train") == {"train": 4, "score": 3, **SUMMING_UP}


def test_a_reinstall_or_comment_rebuilds_nothing_and_an_edit_what_runs_it(built, copy_of_project):
    built.environment["PYTHONPATH"] = str(copy_of_project / "src")
    stack = copy_of_project / "src/crosswire/models/stack.py"
    edit(stack, '"""', '# A comment.\n"""Reworded. ')
    assert built.plan() == {}

    with (copy_of_project / "src/crosswire/report/table1.py").open("a") as module:
        module.write("EDITED = True\n")
    assert built.plan() == {"table1": 1}

    with stack.open("a") as module:
        module.write("EDITED = True\n")
    planned = built.plan()
    assert planned["train"] == 4 and "patches" not in planned


def test_code_edited_during_a_run_is_not_stored_under_the_old_key(
    built, copy_of_project, before_training
):
    stack = copy_of_project / "src/crosswire/models/stack.py"
    before_training(built, f"print('EDITED = True', file=open({str(stack)!r}, 'a'), flush=True)")
    built.environment["PYTHONPATH"] = (
        f"{copy_of_project / 'src'}{os.pathsep}{built.environment['PYTHONPATH']}"
    )
    built.configure(transfer={"learning_rate": 0.02})
    before = times(built / "results/runs")
    printed = built.run("results/runs/layerwise/images/seed0.npz", succeeds=False)
    assert "stack.py changed during the run" in printed
    assert times(built / "results/runs") == before


def test_tables_follow_the_settings_without_snakemakes_records(built):
    def build(rate):
        shutil.rmtree(built / ".snakemake")
        built.configure(transfer={"learning_rate": rate})
        return built.run(TABLE, "--cores", 2), (built / TABLE).read_text()

    original = (built / TABLE).read_text()
    _, changed = build(0.05)
    assert changed != original
    printed, restored = build(0.01)
    assert restored == original
    assert "rule train" not in printed  # changing a value back is free


def test_a_look_at_other_settings_does_not_pass_for_building_them(built):
    # As when a dry run with new settings overlaps a run that then writes its table with the old.
    built.configure(transfer={"metric": "top_layer"})
    built.plan()
    for path in (built / "results").rglob("table1.*"):
        os.utime(path)
    shutil.rmtree(built / ".snakemake")
    assert built.plan() == {"table1": 1}


def test_copied_results_are_not_retrained(built, tmp_path, study_in):
    shutil.rmtree(built / ".snakemake")
    for path in (built / "results/data").rglob("*"):
        os.utime(path)  # as `cp -r` may leave them: newer than the models
    assert not built.plan().keys() & {"train", "patches", "whiten"}


def test_a_config_edit_does_not_reach_queued_jobs(built, tmp_path):
    queue = tmp_path / "submit.py"
    queue.write_text(
        "import pathlib, subprocess, sys\n"
        "config = pathlib.Path('config/config.yaml')\n"
        "config.write_text(config.read_text().replace('top_layer', 'stack_clean'))\n"
        "subprocess.run(sys.argv[-1], stdout=sys.stderr)\n"
        "print(1)\n"
    )
    built.configure(transfer={"metric": "top_layer"})
    built.stream = False
    assert "a cluster's CPUs" in built.run(
        *(TABLE, "--executor", "cluster-generic", "--jobs", 1),
        *("--cluster-generic-submit-cmd", f"{sys.executable} {queue}"),
        *("--seconds-between-status-checks", 1),
    )
    assert "stack_clean" in (built / "config/config.yaml").read_text()
    assert "top_layer" in (built / TABLE).read_text()
    assert built.plan() == {"table1": 1}
