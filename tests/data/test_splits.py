from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from crosswire.data.audio_patches import framing_of
from crosswire.data.dealing import Fields, deal_items
from crosswire.data.recordings import Track, cut_stretches
from crosswire.data.spectrogram import Spectrogram
from crosswire.data.splits import apportion, draws, source_order, split_sizes
from crosswire.settings.datasets import MAX_PATCHES, AudioDataset

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@seeded
@given(st.integers(3, MAX_PATCHES))
def test_sizes_are_80_16_4_and_never_zero(count):
    sizes = list(split_sizes(count).values())
    assert sum(sizes) == count
    assert min(sizes) >= 1
    assert np.abs(sizes - count * np.array([0.8, 0.16, 0.04])).max() < 1.5


def test_no_split_shrinks_as_the_count_grows():
    # So every photo has a patch as long as there are as many patches as photos.
    sizes = [list(split_sizes(count).values()) for count in range(3, 2000)]
    assert np.diff(sizes, axis=0).min() == 0


@seeded
@given(st.lists(st.text(), min_size=3, max_size=60, unique=True), st.randoms())
def test_every_source_is_in_one_split_whatever_the_listing_order(keys, random):
    def splits(listing):
        numbers = deal_items(np.argsort(source_order(listing)), Fields())
        return [
            sorted(k for k, n in zip(listing, numbers, strict=True) if n == s) for s in range(3)
        ]

    dealt = splits(keys)
    assert all(dealt)
    assert sorted(key for split in dealt for key in split) == sorted(keys)
    assert splits(random.sample(keys, len(keys))) == dealt


@seeded
@given(st.integers(1, MAX_PATCHES), st.lists(st.integers(1, 10**9), min_size=1, max_size=30))
def test_shares_add_up_and_follow_the_weights(total, weights):
    shares = apportion(total, weights)
    assert shares.sum() == total
    assert np.abs(shares - total * np.divide(weights, sum(weights))).max() <= 1


@seeded
@given(st.integers(0, 2**256), st.integers(0, 50), st.integers(1, 5), st.integers(1, 10**6))
def test_more_draws_extend_fewer_and_stay_in_bounds(number, count, rows, columns):
    many = draws(f"{number:x}", 200, [rows, columns])
    assert np.array_equal(draws(f"{number:x}", count, [rows, columns]), many[:count])
    assert set(many[:, 0]) == set(range(rows))
    assert 0 <= many[:, 1].min() <= many[:, 1].max() < columns


audible = st.lists(st.integers(1, 6000), min_size=2, max_size=8).map(
    lambda steps: np.cumsum(steps[: len(steps) // 2 * 2]).reshape(-1, 2)
)


@seeded
@given(st.lists(audible, min_size=1, max_size=5))
def test_stretches_are_audible_and_share_no_samples(recordings):
    spectrogram = Spectrogram.of(AudioDataset(source="any"))
    tracks = {str(index): Track([], ranges, 0, "") for index, ranges in enumerate(recordings)}
    stretches = list(cut_stretches(tracks, framing_of(spectrogram, 32), Fields()))
    assert {stretch.digest for stretch in stretches} == tracks.keys()
    for name, track in tracks.items():
        allowed = {frame for low, high in track.usable for frame in range(low, high)}
        spans = []
        for stretch in (stretch for stretch in stretches if stretch.digest == name):
            starts = [frame for low, high in stretch.starts for frame in range(low, high)]
            assert allowed.issuperset(starts)
            end = (max(starts) + 31) * spectrogram.hop + spectrogram.window
            spans.append((min(starts) * spectrogram.hop, end))
        assert all(first[1] <= second[0] for first, second in combinations(spans, 2))
