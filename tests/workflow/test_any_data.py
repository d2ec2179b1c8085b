"""From `crosswire init` to a verdict, on data sets of different shapes."""

import numpy as np
import pandas as pd
from PIL import Image

from crosswire import tidy
from crosswire.cli import main
from crosswire.estimators.trained import load_run

SMALL = "transfer={seeds: 1, hidden: [6, 3], epochs_per_layer: 2}"


def test_photos_before_a_sensors_recordings(tmp_path, study_in, capsys):
    generator = np.random.default_rng(0)
    for label in ("cat", "dog"):
        for folder in ("Pets", "moves 2026"):
            (tmp_path / folder / label).mkdir(parents=True)
        for number in range(6):
            pixels = generator.integers(256, size=(9, 12, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / f"Pets/{label}/{number}.png")
            moments = pd.DataFrame(generator.normal(size=(90, 2)).cumsum(0), columns=["x", "y"])
            moments.to_csv(tmp_path / f"moves 2026/{label}/subject{number}.csv")
    sources = ["--source", f"{tmp_path}/Pets", "--target", f"{tmp_path}/moves 2026"]
    main(["init", f"{tmp_path}/study", *sources])
    printed = capsys.readouterr().out
    assert "12 file(s); 2 channel(s): x, y; 2 classes by folder; 6 groups by subject" in printed
    study = study_in(tmp_path / "study")
    assert len((study / "config/config.yaml").read_text().splitlines()) <= 10

    fewer = "datasets={moves_2026: {patches: 200}, Pets: {size: 6}}"
    targets = ["results/table1.csv", "results/plasticity.csv", "results/figures/figure5.png"]
    printed = study.run(*targets, "--cores", 2, "--config", SMALL, fewer)
    assert "1 test group by subject" in printed and "Pets: 2 test files" in printed
    assert "Pets goes from 3 x 6 x 6 to 2 x 64 values" in printed
    held, trained = (
        tidy.read_csv(study / f"results/data/moves_2026/{s}.csv") for s in ("test", "train")
    )
    assert not {row["group"] for row in held} & {row["group"] for row in trained}
    model = load_run(study / "results", "Pets+moves_2026", device="cpu")
    assert model.encode(tmp_path / "Pets/cat/0.png").shape == (1, 3)


def test_init_tells_a_table_of_samples_from_a_recording(tmp_path, capsys):
    steps = np.random.default_rng(0).normal(size=(300, 4))
    pd.DataFrame(steps.cumsum(0)).to_csv(tmp_path / "trace.csv")
    pd.DataFrame(steps).assign(Patient=np.arange(300) % 9, species=["a", "b"] * 150).to_csv(
        tmp_path / "rows.csv"
    )
    main(
        [
            "init",
            f"{tmp_path}/study",
            "--source",
            f"{tmp_path}/trace.csv",
            "--target",
            f"{tmp_path}/rows.csv",
        ]
    )
    printed = capsys.readouterr().out
    assert "trace: signals; 1 file(s); 4 channel(s)" in printed
    assert "rows: array; 300 rows of 4 values; 2 classes by species; 9 groups by Patient" in printed
