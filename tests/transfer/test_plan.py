from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from crosswire.settings.training import TrainingSettings
from crosswire.transfer.plan import course_of, last_phase, phase_ends, seed_blocks, total_epochs
from crosswire.transfer.training import stage_turns

seeded = settings(derandomize=True, database=None, deadline=None)
curricula = st.lists(st.sampled_from(["a", "b", "c", "rest"]), min_size=1, max_size=7)


def test_the_thesis_needs_498_distinct_first_layer_epochs():
    courses = [course_of(name, 166) for name in ("images", "audio+images", "audio", "images+audio")]
    jobs = {course[:stop] for course in courses for stop in (1, 2)}
    assert sum(job[-1].epochs for job in jobs) == 498


@seeded
@given(curricula, st.integers(7, 200))
def test_phases_share_the_epochs_evenly_with_the_remainder_last(phases, epochs):
    lengths = [epochs // len(phases)] * len(phases)
    lengths[-1] += epochs % len(phases)
    ends = phase_ends(course_of("+".join(phases), epochs))
    expected = [pair for pair in zip(phases, lengths, strict=True) if pair[0] != "rest"]
    assert [(end[-1].dataset, len(last_phase(end))) for end in ends] == expected


@seeded
@given(curricula, st.integers(7, 40), st.integers(1, 4))
def test_every_layer_takes_each_epoch_once_under_both_schedules(phases, epochs, layers):
    course, taken = course_of("+".join(phases), epochs), Counter()
    for stop in range(1, len(course) + 1):
        turns = stage_turns(course[:stop], TrainingSettings(hidden=[1] * layers))
        kept = course[:stop] in phase_ends(course)
        taken.update(turn for turn in turns if kept or turn.schedule == "interleaved")
    assert set(taken.values()) <= {1}
    assert len(taken) == total_epochs(course) * (2 * layers - 1)


@seeded
@given(st.integers(1, 100), st.integers(1, 30))
def test_blocks_hold_every_seed_once_and_whole_blocks_stay_as_seeds_are_added(seeds, size):
    blocks = seed_blocks(seeds, size)
    assert [seed for block in blocks for seed in block] == list(range(seeds))
    assert blocks[: seeds // size] == seed_blocks(seeds + 5, size)[: seeds // size]
