import numpy as np
import pytest

from crosswire.data.derived import write_derived


@pytest.fixture(params=[64, 50], ids=["square", "sequence"])
def derive(request, extract, tmp_path):
    """Rows with one sharp step each, on a ramp that they all share."""
    width, generator = request.param, np.random.default_rng(0)
    steps = np.arange(width) > generator.integers(0, width, (2000, 1))
    rows = 0.3 + 0.2 * steps + np.linspace(0, 0.2, width)
    rows[::50, 0], rows[1::50, 0] = 0, 1  # a range wide enough that little is clipped
    np.save(tmp_path / "rows.npy", rows.reshape(-1, 8, 8) if width == 64 else rows)
    source = extract("array", tmp_path / "rows.npy", patches=2000)

    def run(transform, split="train"):
        write_derived(transform, source.folder, tmp_path / transform)
        return getattr(source, split), np.load(tmp_path / transform / f"{split}.npy")

    return run


def neighbours(rows):
    return np.diag(np.corrcoef(rows.T), 1).mean()


def test_pixel_permutation_is_the_same_in_every_split(derive):
    before, after = (
        np.vstack(pair)
        for pair in zip(derive("pixel_permuted"), derive("pixel_permuted", "test"), strict=True)
    )
    assert sorted(before.T.tolist()) == sorted(after.T.tolist())
    assert neighbours(after) < 0.7 < neighbours(before)


def test_matched_noise_keeps_each_units_values_and_no_correlation(derive):
    before, after = derive("matched_noise")
    assert np.array_equal(np.sort(before, axis=0), np.sort(after, axis=0))
    assert abs(neighbours(after)) < 0.03


def test_phase_scrambling_keeps_amplitudes_and_loses_edges(derive):
    before, after = derive("phase_scrambled")
    shape = (8, 8) if before.shape[1] == 64 else (1, 50)

    def amplitudes(rows):
        return np.abs(np.fft.fft2((rows - before.mean(axis=0)).reshape(-1, *shape)))

    unclipped = (after.min(axis=1) > 0) & (after.max(axis=1) < 1)
    assert unclipped.mean() > 0.95
    np.testing.assert_allclose(
        amplitudes(after[unclipped]), amplitudes(before[unclipped]), atol=1e-3
    )
    assert np.abs(np.diff(after)).mean() > 2 * np.abs(np.diff(before)).mean()
    assert np.array_equal(derive("phase_scrambled")[1], after)
