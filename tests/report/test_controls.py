import pandas as pd
import pytest

from crosswire import tidy
from crosswire.report.controls import control_effects, write_controls
from crosswire.report.diagnostics import MEASURES, write_diagnostics
from crosswire.report.matrix import write_matrix
from crosswire.report.plasticity import phase_to_phase, write_plasticity
from crosswire.report.scores import Scores
from crosswire.transfer.controls import effects, matrix_cells, phases_of, trained
from crosswire.transfer.plan import course_of

ZCA = {"images": "zca", "audio": "zca"}
SURROGATES = ["phase_scrambled", "matched_noise"]


@pytest.fixture
def write(tmp_path):
    def write(scores, curricula, planned):
        path, verdict = tmp_path / "controls.csv", tmp_path / "verdict.txt"
        write_controls(path, verdict, tmp_path / "controls.png", scores, curricula, planned)
        return pd.read_csv(path), verdict.read_text()

    return write


def test_each_planted_cause_is_found_under_its_name_and_they_add_up(curricula, simulate):
    planned = effects(curricula, SURROGATES, ZCA)
    shifts = {
        "images+images": 1,
        "rest+images": 5,
        "audio_matched_noise+images": 5,
        "audio_phase_scrambled+images": 2,
        "audio+images": 2,
    }
    table = control_effects(simulate(trained(planned), shifts, noise=0.02), curricula, planned)
    rows = table.query("tested_on == 'images' and schedule == 'layerwise'").set_index("contrast")
    estimates = rows["estimate"]
    parts = ["schedule", "exposure", "statistics", "content"]
    assert list(estimates[parts]) == pytest.approx([-1, -4, 3, 0], abs=0.05)
    assert list(rows["verdict"][parts]) == ["hurts", "hurts", "helps", "no evidence"]
    assert estimates[parts].sum() == pytest.approx(estimates["total"])
    assert estimates["content_matched_noise"] == pytest.approx(3, abs=0.05)


def test_the_whole_table_is_corrected_together(curricula, simulate):
    planned = effects(curricula, SURROGATES, ZCA)
    scores = simulate(trained(planned), {("layerwise", "images"): 1})
    tested = control_effects(scores, curricula, planned).query("contrast != 'total'")
    row = tested.set_index("contrast").loc["1-3"]
    rank = (tested["p_value"] < row["p_value"]).sum()
    assert row["p_holm"] >= row["p_value"] * (len(tested) - rank) > 4 * row["p_value"]


def test_identical_models_are_not_tested(curricula, simulate):
    planned = effects(curricula, [], ZCA)
    scores = simulate([name for name in trained(planned) if name != "images+images"])
    copy = scores.rows.query("curriculum == 'images'").assign(curriculum="images+images")
    table = control_effects(
        Scores(pd.concat([scores.rows, copy]), scores.baselines, "stack"), curricula, planned
    )
    rows = table.query("contrast == 'schedule' and tested_on == 'images'")
    assert set(rows["verdict"]) == {"the same on every seed"}
    assert rows["p_holm"].isna().all()


def test_the_third_finding_is_tested_on_all_four_curricula(curricula, simulate):
    shifts = {("layerwise", c): shift for c, shift in zip(curricula, [1, -1, 1, -1], strict=True)}
    table = control_effects(simulate(curricula, shifts), curricula, [])
    assert dict(zip(table["contrast"], table["verdict"], strict=True)) == {
        "1-3": "interleaved is better",
        "2-4": "layer-wise is better",
        "5-7": "interleaved is better",
        "6-8": "layer-wise is better",
    }


@pytest.mark.parametrize("method", ["pca", "ica"])
def test_content_is_neither_trained_nor_judged_in_a_rotated_basis(
    curricula, simulate, write, method
):
    planned = effects(curricula, SURROGATES, ZCA | {"audio": method})
    assert not any("scrambled" in name for name in trained(planned))
    table, verdict = write(simulate(trained(planned)), curricula, planned)
    assert table.query("contrast == 'content'")["estimate"].isna().all()
    assert table.query("contrast == 'source'")["estimate"].notna().all()
    assert f"under {method.upper()} whitening, input units do not correspond" in verdict


def test_a_study_without_a_switch_has_no_controls(simulate, write):
    table, verdict = write(simulate(["images"]), ["images"], effects(["images"], SURROGATES, ZCA))
    assert table.empty
    assert not verdict


def test_the_matrix_has_sources_against_targets_and_gaps_where_they_cannot_mix(simulate, tmp_path):
    names = ["a", "b", "c"]
    cells = matrix_cells(names, {"a": "zca", "b": "zca", "c": "none"})
    scores = simulate(trained(cells), {"a+b": -5}, datasets=names, noise=0.01)
    write_matrix(tmp_path / "matrix.csv", tmp_path / "matrix.png", scores, cells)
    table = pd.read_csv(tmp_path / "matrix.csv").query("schedule == 'layerwise'")
    percent = table.pivot(index="source", columns="target", values="percent")
    assert percent.loc["a", "b"] == pytest.approx(10, abs=0.2)
    assert percent.loc["b", "a"] == pytest.approx(0, abs=0.2)
    assert list(percent["c"].isna()) == [True, True, False]


def test_the_matrix_colours_only_significant_effects(simulate, tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "crosswire.report.matrix.save_figure", lambda figure, *_: drawn.append(figure)
    )
    cells = matrix_cells(["a", "b"], {"a": "zca", "b": "zca"})
    scores = simulate(trained(cells), {"a+b": -2}, datasets=["a", "b"], noise=0.3)
    write_matrix(tmp_path / "matrix.csv", tmp_path / "matrix.png", scores, cells)
    (image,) = drawn[0].axes[0].images
    shades = image.norm(image.get_array()).ravel()
    assert list(shades == 0.5) == [True, False, True, True]
    assert shades[1] < 0.65  # 4% is pale, though it is the largest


@pytest.mark.parametrize("epochs", [8, 11])
def test_a_phase_end_is_a_prefix_and_a_fresh_network_gets_the_same_epochs(epochs):
    def course(curriculum):
        return course_of(curriculum, epochs, same_size=lambda *names: False)

    whole = course("a+rest+b+a")
    assert [stage.paced_by for stage in whole] == ["", "a", ""]
    for place, phase in enumerate(phases_of("a+rest+b+a")):
        assert course(phase.so_far) == whole[: place + 1]
        assert course(phase.fresh) == (whole[place],)


def test_forgetting_and_lost_plasticity_are_found_in_their_phase(simulate):
    curriculum = "images+audio+images"
    names = {name for phase in phases_of(curriculum) for name in (phase.so_far, phase.fresh)}
    shifts = {("images+audio+rest@images", "images"): 4, (curriculum, "images"): 2}
    table = phase_to_phase(simulate(sorted(names), shifts, noise=0.02), [curriculum])
    rows = table.query("schedule == 'interleaved'")
    assert rows[["phase", "measure", "tested_on", "verdict"]].to_numpy().tolist() == [
        [2, "plasticity_loss", "audio", "no evidence"],
        [2, "forgetting", "images", "forgets"],
        [3, "plasticity_loss", "images", "worse than fresh"],
        [3, "forgetting", "audio", "no evidence"],
    ]
    assert list(rows["estimate"]) == pytest.approx([0, 4, 2, 0], abs=0.05)


def test_without_a_curriculum_of_several_phases_the_table_says_so(simulate, tmp_path):
    write_plasticity(tmp_path / "table.csv", tmp_path / "figure.png", simulate(["images"]), [])
    assert pd.read_csv(tmp_path / "table.csv").empty
    assert "more than one phase" in (tmp_path / "table.md").read_text()


def test_diagnostics_are_filed_under_their_phase(tmp_path):
    files = {}
    for name, value in (("a+rest@b", 0.25), ("a+b", 0.5)):
        row = {"schedule": "layerwise", "seed": 0, "layer": 1} | dict.fromkeys(MEASURES, value)
        files[name] = tmp_path / f"{name}.csv"
        tidy.write_csv(files[name], list(row), [row])
    write_diagnostics(tmp_path / "out.csv", ["a+b"], files)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table[["phase", "trained_on", "unused"]].to_numpy().tolist() == [
        [1, "a", 0.25],
        [2, "b", 0.5],
    ]
