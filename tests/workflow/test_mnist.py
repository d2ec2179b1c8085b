"""The checks against published results, on made-up digits."""

import numpy as np
import pytest

from crosswire import tidy

ADAM = {"activation": "gelu", "optimiser": "adam", "learning_rate": 0.01, "corruption": 0}
MODELS = {
    "autoencoder": {"joint": {"hidden": [16, 3], "epochs": 30, **ADAM}},
    "classifier": {
        "pre-trained": {
            "schedules": "layerwise",
            "hidden": [16],
            "epochs": 2,
            "fine_tune_epochs": 9,
            **ADAM,
        }
    },
}


def write_idx(path, array):
    path.write_bytes(
        bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


def test_both_tables_score_held_out_digits_beside_a_simple_method(study):
    assert "config/mnist-classifier.yaml" in study.run(
        "results/mnist/classifier.csv", succeeds=False
    )
    generator = np.random.default_rng(0)
    shapes = generator.integers(200, size=(3, 4, 4))
    (study / "digits").mkdir()
    for part, count in (("train", 180), ("t10k", 60)):
        labels = np.arange(count) % 3
        pictures = shapes[labels] + generator.integers(40, size=(count, 4, 4))
        if part == "t10k":
            labels[:6] = 9  # wrong on purpose, so that the two splits can be told apart
        write_idx(study / f"digits/{part}-images-idx3-ubyte", np.uint8(pictures))
        write_idx(study / f"digits/{part}-labels-idx1-ubyte", np.uint8(labels))
    study.configure(mnist={"source": "digits", **MODELS})
    targets = [f"results/mnist/{task}.csv" for task in MODELS]
    study.run(*targets, "--cores", 2)
    (network, pca), classifiers = (tidy.read_csv(study / target) for target in targets)
    assert float(network["test_error"]) == pytest.approx(float(pca["test_error"]), rel=0.5)
    found = [(float(row["valid_error"]), float(row["test_error"])) for row in classifiers]
    assert found == [(0, pytest.approx(10))] * 2
    assert not study.plan(*targets)
