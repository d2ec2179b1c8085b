"""The parts of the page that need no run. test_default_target.py reads a whole one."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from crosswire import tidy
from crosswire.data.row_tables import write_lines
from crosswire.report.page import comparisons, readings, repeating
from crosswire.report.page.data import MOST_FILES, Data
from crosswire.report.table1 import Described, write_table1
from crosswire.settings.loading import read_config, resolve

CONFIGS = Path(__file__).parents[2] / "config"
DEFAULTS = read_config(CONFIGS / "config.yaml")


def settings(*layers):
    return resolve([DEFAULTS, *layers])


def config_in(command):
    return yaml.safe_load(command.partition("\n")[2].removesuffix("END"))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"transfer": {"seeds": 3, "optimiser": "adam"}},
        # The default's own rate, which a change of optimiser would otherwise drop.
        {"transfer": {"optimiser": "adam", "learning_rate": [0.0005, 0.5, 0.5]}},
        {"datasets": {"audio": {"source": "fsdd"}}, "worth": {"activation": "relu"}},
        {"association": {"repeats": 4}},
    ],
)
def test_the_command_has_only_what_was_changed(changes):
    found = repeating.differences(settings(changes), DEFAULTS)
    assert found == changes


@pytest.mark.parametrize("preset", ["deep", "full", "paired", "thesis", "thesis-program"])
def test_the_command_gives_a_presets_settings(preset):
    wanted = settings(read_config(CONFIGS / f"{preset}.yaml"))
    found = settings(config_in(repeating.command(wanted, DEFAULTS)))
    for section in ("datasets", "transfer", "worth", "controls"):
        assert getattr(found, section) == getattr(wanted, section)
    assert found.association.unpaired == wanted.association.unpaired


def test_the_command_leaves_out_what_did_not_run():
    changes = {"association": {"repeats": 9}, "worth": {"sweep": {"spread": [1, 2]}}}
    report = {"report": {"studies": ["worth"]}}
    assert config_in(repeating.command(settings(changes, report), DEFAULTS)) == report


@pytest.mark.parametrize(
    ("show_data", "shown"), [(True, "https://example.org/a.zip"), (False, repeating.PRIVATE)]
)
def test_a_urls_secrets_stay_off_the_page(show_data, shown):
    source = "https://me:hunter2@example.org/a.zip?token=hunter2"
    own = settings({"datasets": {"audio": {"source": source}}, "report": {"show_data": show_data}})
    command = repeating.command(own, DEFAULTS)
    assert config_in(command)["datasets"]["audio"]["source"] == shown
    assert "hunter2" not in command


def test_catalogue_data_are_credited_and_shown_beside_a_users_own(tmp_path):
    rows = [{"file": "a.jpg", "split": "test", "patches": 7, "skipped": ""}]
    rows += [
        {"file": f"{n}.jpg", "split": "", "patches": 0, "skipped": "too small"} for n in range(999)
    ]
    tidy.write_csv(tmp_path / "sources.csv", list(rows[0]), rows)
    names = ["images", "audio"]
    own = settings({"datasets": {"audio": {"source": "/home/me/Diary"}}})
    data = Data(own, dict.fromkeys(names, tmp_path), dict.fromkeys(names, "0123abcd"))
    tables = {path.stem: path.with_suffix(".md").read_text() for path in data.tables(tmp_path)}
    assert list(tables) == ["data", "files-images", "skipped-images"]
    assert "CC BY 2.0" in tables["data"] and "Diary" not in tables["data"]
    assert tables["skipped-images"].count(".jpg") == MOST_FILES
    assert "too small (999)" in tables["skipped-images"]
    assert "small samples for images: it shows the method, and settles nothing" in data.caution()


def test_table_1_is_read_in_percent_and_beside_the_thesis(tmp_path, curricula, simulate):
    write_lines(tmp_path, "test", ["a,,a\n"])
    (tmp_path / "sources.csv").write_text("file,split,patches,skipped\n")
    scores = simulate(curricula, {"audio+images": -5}, noise=1e-4, pca=40)
    table, about = tmp_path / "table1.csv", {"images": Described("file", tmp_path)}
    write_table1(table, tmp_path / "verdict.txt", scores, curricula, about)
    reading = readings.of_table1(readings.read_switches(tmp_path))
    assert "audio, then images saves +10.0% (significant) of the error of images" in reading.answer
    assert "25% above PCA's on audio" in reading.against_pca
    (thesis,) = comparisons.beside_the_thesis(tmp_path / "thesis.csv", table)
    assert "+3.44677" in thesis.with_suffix(".md").read_text()


def test_baselines_give_each_error_as_a_share_of_the_mean_patchs(tmp_path, curricula, simulate):
    scores = simulate(curricula, {"audio": 25}, noise=1e-6)
    path = comparisons.against_baselines(tmp_path / "baselines.csv", scores, curricula)
    shares = pd.read_csv(path).query("tested_on == 'audio'").set_index("model")["share"]
    names = ["audio alone (layer-wise)", "images, then audio (layer-wise)", "the mean patch"]
    assert list(shares[names]) == pytest.approx([0.75, 0.5, 1], abs=1e-4)
