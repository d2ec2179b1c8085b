"""The digit studies through Snakemake, on made-up digits, and `crosswire recall`."""

import json

import numpy as np
import pytest
import soundfile
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from crosswire.association.recall import recall, recall_file
from crosswire.association.templates import TEMPLATES
from crosswire.data.digits import read_digits
from crosswire.errors import InputError
from crosswire.report.tables import read_table
from tests import forked

MODELS = {"dla", "dla_no_backfit", "dla_tuned", "backprop", "backprop_tuned", "nearest_neighbour"}
TARGETS = ("association", *(f"results/association/{s}/accuracy.csv" for s in ("speech", "senses")))
PAIRS = [[7, 0], [3, 4], [1, 6]]


def crosswire(folder, *arguments):
    status, printed = forked.crosswire(folder, list(map(str, arguments)))
    assert status == 0, printed
    return printed


def run(folder, section, *options):
    (folder / "study.yaml").write_text(json.dumps({"device": "cpu", "association": section}))
    return crosswire(
        folder, "run", *TARGETS, "--cores", "1", *options, "--configfile", "study.yaml"
    )


@pytest.fixture(scope="module")
def section(tiny, written_folder, spoken_folder):
    speech = {**tiny["speech"], "recordings": str(spoken_folder)}
    sources = {"digits": str(written_folder), "speech": speech}
    return {**tiny, **sources, "pairs": PAIRS, "repeats_per_job": 2}


@pytest.fixture(scope="module")
def results(tmp_path_factory, section):
    folder = tmp_path_factory.mktemp("study")
    run(folder, section)
    return folder / "results/association"


def means(results, study, metric):
    scores = read_table(results / study / "scores.csv", ["value"])
    assert list(scores.columns) == ["model", "repeat", "direction", "metric", "value"]
    assert set(scores["repeat"]) == {"0", "1"}
    return scores[scores["metric"] == metric].groupby("model")["value"].mean()


def test_digits_are_recalled_and_tabled_by_direction(results):
    accuracy = means(results, "digits", "accuracy")
    assert set(accuracy.index) == MODELS | {"real"}
    assert accuracy[["dla", "dla_tuned", "backprop_tuned", "real"]].min() > 0.9
    table = read_table(results / "digits/table1.csv", ["estimate"]).set_index(
        ["model", "direction"]
    )
    assert table.at[("dla", "mean"), "estimate"] == pytest.approx(accuracy["dla"])
    assert table.at[("dla", "3->4"), "published"] == "0.8263"
    assert table.at[("dla", "7->0"), "published"] == ""
    header = (results / "digits/table1.md").read_text(encoding="utf-8").splitlines()[2]
    assert " ".join(header.replace("|", "").split()) == "Model 7→0 0→7 3→4 4→3 1→6 6→1 mean"


def test_the_memory_removes_noise_that_a_copy_keeps(results):
    rmse = means(results, "noise", "rmse")
    assert rmse["dla"] < rmse["nearest_neighbour"] / 2


def test_a_copy_lies_at_no_distance_from_the_training_pictures(results):
    distances = means(results, "digits", "nearest_training")
    assert distances["nearest_neighbour"] == 0 < distances.drop("nearest_neighbour").min()


def test_each_unpaired_condition_trains_another_model(results):
    assert means(results, "unpaired", "rmse").nunique() == 5


def test_speech_is_recalled_for_known_and_new_speakers(results):
    for metric in ("accuracy", "accuracy_new_speaker"):
        assert means(results, "speech", metric)["dla_tuned"] > 0.8


def test_each_open_question_has_its_contrasts(results):
    assert means(results, "senses", "accuracy")[["many_triples", "new_sense"]].min() > 0.5
    table = read_table(results / "senses/questions.csv", ["estimate"])
    assert table["question"].value_counts(sort=False).tolist() == [6, 6, 6, 2]
    scores = read_table(results / "senses/scores.csv", ["value"]).query("model == 'many_triples'")
    found = 100 * scores.groupby("direction")["value"].mean()
    gain = found["template+speech->image"] - found["template->image"]
    assert table["estimate"][0] == pytest.approx(gain) and gain > 0


def test_a_picture_and_a_recording_together_recall_the_template(results, say, tmp_path):
    soundfile.write(tmp_path / "six.wav", np.pad(say(6, np.random.default_rng(5)), 4000), 8000)
    cues = photo(6, tmp_path / "six.png"), "six.wav"
    printed = crosswire(tmp_path, "recall", results / "senses/dla.npz", *cues, "-o", "out.npz")
    recalled = dict(np.load(tmp_path / "out.npz"))
    assert recalled.keys() == {"template"} and "Confidence: " in printed
    assert abs(TEMPLATES - recalled["template"]).sum((1, 2)).argmin() == 6


def test_a_setting_retrains_only_its_own_study(results, section):
    folder = results.parents[1]
    assert "Nothing to be done" in run(folder, section, "--dry-run")
    plan = run(folder, {**section, "noise": {**section["noise"], "flipped": 0.2}}, "--dry-run")
    assert plan.count("rule association_study:") == 1
    assert "study=noise" in plan


@pytest.fixture(scope="module")
def read(written_folder):
    """Which digit a picture shows, by the nearest mean image."""
    digits = read_digits([written_folder])
    mean = np.array([digits.rows(digits.labels == digit).mean(0) for digit in range(10)])
    return lambda picture: ((mean - np.ravel(picture)) ** 2).sum(1).argmin()


def photo(digit, path):
    """Dark ink, off centre, on unevenly lit paper with a speck."""
    ink = np.pad(np.kron(TEMPLATES[digit], np.ones((20, 20))), ((30, 170), (350, 50)))
    ink[380:383, 20:23] = 1
    paper = np.linspace(140, 230, ink.shape[1])
    Image.fromarray((paper * (1 - 0.7 * ink)).astype(np.uint8)).save(path)
    return path


@pytest.mark.parametrize(("digit", "partner"), [(7, 0), (4, 3)])
def test_a_photo_finds_its_channel_and_recalls_its_partner(results, read, tmp_path, digit, partner):
    cue = photo(digit, tmp_path / "cue.jpg")
    (recalled,) = recall(results / "digits/dla_tuned.npz", cue).values()
    assert read(recalled) == partner


def test_the_command_turns_a_recording_into_a_picture_and_overwrites_nothing(
    results, read, say, tmp_path
):
    word = np.pad(say(6, np.random.default_rng(5), 44_100), 20_000)
    soundfile.write(tmp_path / "six.flac", word, 44_100)
    (tmp_path / "six-recalled.png").write_text("mine")
    printed = crosswire(tmp_path, "recall", results / "speech/dla_tuned.npz", "six.flac")
    assert "six-recalled-2.png" in printed
    assert (tmp_path / "six-recalled.png").read_text() == "mine"
    assert read(np.asarray(Image.open(tmp_path / "six-recalled-2.png"))[::8, ::8] / 255) == 6


def test_a_picture_is_spoken_so_that_the_memory_hears_its_digit(results, read, tmp_path):
    model = results / "speech/dla.npz"
    sound = recall_file(model, photo(7, tmp_path / "seven.png"), tmp_path / "seven.wav")
    assert read(recall(model, sound)["image"]) == 7


@pytest.mark.parametrize(
    ("model", "cue", "options", "message"),
    [
        ("digits/scores.csv", "cue.png", {}, "is not a memory"),
        ("digits/none.npz", "cue.png", {}, "does not exist"),
        ("digits/dla.npz", "none.png", {}, "does not exist"),
        ("digits/dla.npz", "word.wav", {}, "knows only pictures"),
        ("digits/dla.npz", "blank.png", {}, "blank.png: blank"),
        ("digits/dla.npz", "cue.png", {"channel": "C"}, "channels A and B"),
        ("digits/dla.npz", "cue.png", {"output": "cue.png"}, "is the input"),
        ("digits/dla.npz", "cue.png", {"output": "new.wav"}, "name a .png"),
        ("speech/dla.npz", "word.wav", {}, "word.wav: cannot be decoded"),
        ("speech/dla.npz", "empty.mp3", {}, "empty.mp3: empty file"),
    ],
)
def test_recall_names_what_is_wrong(results, tmp_path, monkeypatch, model, cue, options, message):
    monkeypatch.chdir(tmp_path)
    photo(7, "cue.png")
    Image.new("L", (50, 50), 200).save("blank.png")
    (tmp_path / "word.wav").write_text("not a sound")
    (tmp_path / "empty.mp3").touch()
    output = tmp_path / options["output"] if "output" in options else None
    with pytest.raises(InputError, match=message):
        recall_file(results / model, tmp_path / cue, output, options.get("channel"))
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("name", ["out.png", "out.wav"])
def test_recall_replaces_only_its_own_unedited_output(results, tmp_path, name):
    model, output = results / "speech/dla.npz", tmp_path / name
    first, second = (
        recall_file(model, photo(digit, tmp_path / "cue.png"), output).read_bytes()
        for digit in (7, 4)
    )
    assert first != second

    def assert_kept():
        before = output.read_bytes()
        with pytest.raises(InputError, match=f"{name} exists"):
            recall_file(model, tmp_path / "cue.png", output)
        assert output.read_bytes() == before

    if name == "out.png":
        with Image.open(output) as image:
            notes = PngInfo()
            notes.add_text("Comment", image.info.get("Comment", ""))
            image.rotate(180).save(output, pnginfo=notes)
        assert_kept()
        photo(1, output)
    else:
        output.write_bytes(second[:-200] + bytes(range(200)))
        assert_kept()
        soundfile.write(output, np.zeros(99), 8000)
    assert_kept()
    output.write_text("mine")
    assert_kept()
