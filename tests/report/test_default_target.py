"""The whole workflow, from tiny sources to the page."""

import numpy as np
import pandas as pd
import pytest

BRIEF = {"batch_size": 10, "epochs": 1}
MEMORY = {"hidden": [4], "top_units": 4, "channel": BRIEF, "top": BRIEF, "backfit": BRIEF}
NETWORK = {"hidden": [4], **BRIEF}
MODELS = {"dla": MEMORY, "dla_tuned": MEMORY, "backprop": NETWORK, "backprop_tuned": NETWORK}
ASSOCIATION = {
    "digits": "digits",
    "repeats": 1,
    "examples": {"train": 4, "valid": 2, "test": 2},
    "models": MODELS,
    "judges": {"judge": NETWORK, "second_judge": NETWORK},
    "noise": {"models": MODELS},
    "unpaired": {"examples": 2, "dla": MEMORY},
}
FIGURES = [*(f"figure{number}" for number in (3, 4, 5, 6, 7, 9)), "upper_features"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, study_in):
    study = study_in(tmp_path_factory.mktemp("report")).start()
    (study / "digits").mkdir()
    pictures = np.random.default_rng(0).integers(256, size=(400, 8, 8))
    for name, array in (("images-idx3", pictures), ("labels-idx1", np.arange(400) % 10)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (study / f"digits/train-{name}-ubyte").write_bytes(header + array.astype("u1").tobytes())
    study.configure(association=ASSOCIATION, transfer={"seeds": 2, "seeds_per_job": 2})
    study.run("--cores", 2)
    return study


def test_the_page_holds_both_studies_and_every_figure(study):
    page = (study / "results/report.html").read_text(encoding="utf-8")
    for part in ("Hypothesis 1", "Beside the thesis", "Transfer matrix", "Diagnostics", "90.74"):
        assert part in page
    assert page.count("<img") > len(FIGURES)
    for name in FIGURES:
        assert (study / f"results/figures/{name}.pdf").stat().st_size > 2000


def test_the_tables_agree_with_each_other(study):
    table1, controls, matrix, plasticity = (
        pd.read_csv(study / f"results/{name}.csv")
        for name in ("table1", "controls", "matrix", "plasticity")
    )
    parts = controls.query("schedule == 'interleaved'").set_index("contrast")["estimate"]
    gain = table1.set_index("contrast")["estimate"]["1-2"]
    assert parts[["schedule", "exposure", "statistics", "content"]].sum() == pytest.approx(gain)
    assert parts["schedule"] == 0
    cells = matrix.set_index(["schedule", "source", "target"])["estimate"]
    assert cells["interleaved", "audio", "images"] == pytest.approx(gain)
    losses = plasticity.set_index(["schedule", "measure"])["estimate"]
    assert losses["interleaved", "plasticity_loss"] == pytest.approx(-parts["source"])


def test_snakemakes_own_report_has_the_captions(study):
    study.run("--report", "provenance.html")
    assert "undoing the whitening" in (study / "provenance.html").read_text(encoding="utf-8")
