import pytest

from crosswire import starting
from crosswire.settings.loading import read_config, resolve


@pytest.mark.parametrize("start", [starting.start_pair, starting.start_thesis])
@pytest.mark.parametrize(("gpus", "stacked"), [([], 5), (["GPU-1"], 20)])
def test_a_new_study_leaves_out_the_digits_and_fills_a_gpu(
    checkout, tmp_path, monkeypatch, start, gpus, stacked
):
    monkeypatch.setattr(starting, "usable_gpus", lambda: gpus)
    start(tmp_path, "sample-photos", "sample-speech")
    settings = resolve(read_config(f / "config/config.yaml") for f in (checkout, tmp_path))
    assert settings.reported_studies() == ["worth", "transfer"]
    assert (settings.transfer.seeds_per_job, settings.worth.repeats_per_job) == (stacked, stacked)
