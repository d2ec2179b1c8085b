"""A memory of a picture, a pen's path and a vector, from Python and through the workflow."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from crosswire.association import rivals
from crosswire.association.drawing import draw
from crosswire.association.recall import recall, recall_file
from crosswire.association.senses import Sense
from crosswire.association.templates import TEMPLATES
from crosswire.errors import InputError
from crosswire.estimators.memory import AssociativeMemory

BRIEF = {"epochs": 15, "batch_size": 20}
TRAINING = {"hidden": [60], "top_units": 80, "channel": BRIEF, "top": BRIEF, "backfit": BRIEF}
TRAINING |= {"tuning": BRIEF | {"distortion": 0.2}, "matching": {"epochs": 8, "distortion": 0.2}}


def senses(count, seed):
    """Digit d is a template, a line at d tenths of a turn, and a vector far from zero."""
    generator, digits = np.random.default_rng(seed), np.arange(count) % 10
    pictures = abs(TEMPLATES[digits] - (generator.random((count, 10, 5)) < 0.05))
    turns = 2 * np.pi * digits / 10 + generator.normal(0, 0.05, count)
    paths = np.linspace(0, 1, 16)[:, None] * np.stack([np.cos(turns), np.sin(turns)], 1)[:, None]
    vectors = 500 + 30 * np.eye(10)[digits] + generator.normal(0, 3, (count, 10))
    return {"picture": np.uint8(255 * pictures), "path": paths, "vector": vectors}, digits


@pytest.fixture(scope="module")
def memory():
    return AssociativeMemory(training=TRAINING, device="cpu", random_state=0).fit(senses(400, 0)[0])


def test_each_channel_gets_its_units_and_is_recalled_in_its_own(memory):
    stored, (new, digits) = memory.stored_, senses(50, 1)
    assert [sense.kind for sense in stored.senses] == ["picture", "path", "values"]
    assert [channel.rbms[0].gaussian for channel in stored.memory.channels] == [False, True, True]
    found = memory.recall({"picture": new["picture"]})
    assert found.values.keys() == {"path", "vector"} and found.familiar.mean() > 0.9
    assert (found.values["vector"].argmax(1) == digits).mean() > 0.9
    assert abs(found.values["path"] - new["path"]).mean() < 0.1
    both = memory.recall({key: new[key] for key in ("path", "vector")}).values
    assert (
        both.keys() == {"picture"} and abs(both["picture"] / 255 - TEMPLATES[digits]).mean() < 0.1
    )


def test_partners_rank_first(memory):
    new, digits = senses(10, 1)
    assert (memory.match({"vector": new["vector"]}, "path", new["path"]).argmax(1) == digits).all()


def test_a_hidden_part_is_completed_and_better_with_another_cue(memory):
    new, digits = senses(100, 1)
    partial, wanted = np.float32(new["picture"]), 255 * TEMPLATES[digits][:, 4:]
    partial[:, 4:] = np.nan
    alone, helped = (
        memory.recall({"picture": partial, **more}).values["picture"]
        for more in ({}, {"vector": new["vector"]})
    )
    assert (alone[:, :4] == partial[:, :4]).all()
    errors = [
        np.square(each - wanted).mean() for each in (helped[:, 4:], alone[:, 4:], wanted.mean(0))
    ]
    assert errors == sorted(errors)


def test_a_strange_cue_is_said_to_be_and_a_mixed_one_has_less_confidence(memory):
    new, _ = senses(50, 1)
    noise = 255 * (np.random.default_rng(0).random((50, 10, 5)) < 0.5)
    for cue in ({"picture": noise}, {"vector": new["vector"] - 500}):
        found = memory.recall(cue)
        assert not found.familiar.any() and not found.confidence.any()
    agreeing, clashing = (
        memory.recall({"path": new["path"], "vector": np.roll(new["vector"], shift, 0)}).confidence
        for shift in (0, 5)
    )
    assert agreeing.mean() > 0.3 > 3 * clashing.mean()


def test_a_saved_memory_takes_files(memory, tmp_path, caplog):
    model, vector = tmp_path / "memory.npz", senses(8, 1)[0]["vector"][7]
    memory.save(model)
    expected = memory.recall({"vector": vector[None]})
    np.testing.assert_equal(
        AssociativeMemory.load(model, "cpu").recall({"vector": vector[None]}), expected
    )
    np.save(tmp_path / "cue.npy", vector)
    np.testing.assert_equal(recall(model, tmp_path / "cue.npy")["path"], expected.values["path"][0])
    Image.fromarray(np.uint8(255 - 255 * TEMPLATES[7].repeat(9, 0).repeat(9, 1))).save(
        tmp_path / "7.png"
    )
    assert recall(model, tmp_path / "7.png")["vector"].argmax() == 7 and not caplog.text
    np.save(tmp_path / "odd.npy", vector - 500)
    assert Image.open(recall_file(model, tmp_path / "odd.npy", tmp_path / "out.png")).height == 512
    assert "unlike anything" in caplog.text
    np.save(tmp_path / "short.npy", vector[:9])
    with pytest.raises(InputError, match=r"has 9 values.*vector has \(10,\)"):
        recall(model, tmp_path / "short.npy")


def test_unpaired_rows_train_their_own_channel_alone():
    paired, model = (
        senses(40, 0)[0],
        AssociativeMemory(tuned=False, training=TRAINING, random_state=0),
    )
    without, with_more = (
        [channel.rbms[0].weights for channel in model.fit(paired, more).stored_.memory.channels]
        for more in ({}, {"path": senses(60, 2)[0]["path"]})
    )
    assert list(map(np.array_equal, without, with_more)) == [True, False, True]
    with pytest.raises(InputError, match=r"equally many samples.*'path': 39"):
        model.fit(paired | {"path": paired["path"][1:]})


def test_a_path_is_drawn_only_where_the_pen_is_down():
    points = np.float32([[0, 0, 1], [1, 0, 1], [1, 0.5, 0], [1, 1, 1], [0, 1, 1]])
    picture = draw(points.ravel(), Sense("pen", "path", (5, 3), axes="tc"))
    assert picture[:10, 32].max() > 0.5 < picture[-10:, 32].max() and not picture[10:-10].any()


@pytest.mark.parametrize("method", rivals.RIVALS.values())
def test_a_baseline_finds_partners_that_are_linear_maps(method):
    generator = np.random.default_rng(0)
    causes = generator.standard_normal((400, 3), np.float32)
    given, wanted = (causes @ generator.standard_normal((3, n), np.float32) for n in (8, 5))
    sides, right = [rivals.Side.of(each[:340]) for each in (given, wanted)], np.eye(30, dtype=bool)
    rival = rivals.best(method(*sides), given[340:370], wanted[340:370], right)
    assert (rivals.places(rival.score(given[370:], wanted[370:]), right) == 0).mean() > 0.6
    assert (rivals.places(np.zeros((30, 30)), right) == 29).all()  # a tie is no find


def test_an_entry_of_memories_is_a_target(study):
    data, digits = senses(500, 0)
    np.savez(study / "all", **data, digit=digits, who=np.arange(500) // 50)
    keys = {"kind": "array", "source": "all.npz", "groups": "who", "labels": "digit"}
    entry = {"channels": list(data), "paired_by": "label", **TRAINING}
    study.configure(
        datasets={name: keys | {"values": name} for name in data},
        association={"repeats": 2, "memories": {"mine": entry}},
    )
    folder = study / "results/association/mine"
    study.run("results/association/mine/scores.csv", "--cores", 2)
    scores = pd.read_csv(folder / "scores.csv")
    assert list(scores.columns) == ["model", "repeat", "direction", "metric", "value"]
    assert scores["direction"].nunique() == 9 and "picture+path>vector" in set(scores["direction"])
    means = scores.pivot_table("value", "model", "metric")
    assert {"dla", "cca", "ridge", "nearest_neighbour"} < set(means.index)
    assert means.loc["dla_tuned", ["top1", "top10", "accuracy"]].min() > 0.9
    assert "From picture to path, the tuned memory" in (folder / "verdict.txt").read_text()
    np.save(study / "cue.npy", data["path"][3])
    assert recall(folder / "dla_tuned.npz", study / "cue.npy")["vector"].argmax() == 3
    assert not study.plan("results/association/mine/scores.csv")
    refusal = study.run("results/association/other/scores.csv", "-n", succeeds=False)
    assert "there is no 'other'; it has mine" in refusal
