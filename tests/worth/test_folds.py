from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosswire.data.layout import Layout
from crosswire.errors import InputError
from crosswire.worth.folds import Groups


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 60), min_size=4, max_size=40), st.integers(4, 12))
def test_roles_share_no_group_and_every_group_is_tested_once(sizes, most_folds):
    owners = np.repeat(np.arange(len(sizes)), sizes)
    groups, tested = Groups(owners, np.zeros_like(owners)), []
    for repeat in range(groups.folds(most_folds)):
        deal = groups.deal(repeat, most_folds, 20)
        roles = [set(owners[rows]) for rows in deal]
        assert all(roles) and len(deal.valid) <= 20
        assert not any(first & second for first, second in combinations(roles, 2))
        tested += roles[0]
    assert sorted(tested) == list(range(len(sizes)))


def test_a_folds_second_repeat_tests_alike_and_trains_anew():
    groups = Groups(np.arange(300) % 30, np.zeros(300, int))
    first, second = groups.deal(3, 10, 20), groups.deal(13, 10, 20)
    assert set(first.test) == set(second.test) and set(first.pool) != set(second.pool)


def test_few_rows_hold_every_class_in_its_share():
    labels = np.tile([0] * 16 + [1] * 3 + [2], 50)
    pool = Groups(np.arange(1000) // 100, labels).deal(0, 10, 20).pool
    assert set(labels[pool[:3]]) == {0, 1, 2}
    assert abs(np.bincount(labels[pool[:40]]) - [32, 6, 2]).max() <= 1


def test_a_row_that_two_groups_share_stays_in_one(target_of):
    rows = np.random.default_rng(0).random((60, 3))
    rows[[7, 55]] = rows[2]
    groups = target_of(rows, np.arange(60) // 10).groups.groups
    assert groups[[2, 7, 55]].tolist() == [0, 0, -1] and (groups < 0).sum() == 1


def test_too_few_groups_are_refused(target_of):
    with pytest.raises(InputError, match="has 3 groups or files, and a target needs 4"):
        target_of(np.random.default_rng(0).random((60, 3)), np.arange(60) % 3)


def test_amounts_are_nested_under_one_test_set(target_of):
    target = target_of(np.random.default_rng(0).random((200, 3)), np.arange(200) % 10)
    few, more = target.sample(0, 10), target.sample(0, 50)
    for part in ("train", "test"):
        small, large = (getattr(each, part).rows[:10] * each.units for each in (few, more))
        np.testing.assert_allclose(small - small[0], large - large[0], atol=1e-6)
    assert target.sample(0, 150) is None


def test_nothing_is_left_of_a_scale_that_other_rows_set(target_of):
    rows, layout = np.random.default_rng(0).random((200, 8)), Layout((2, 4), "ct", spread=(1, 1))
    first, second = (
        target_of(rows * np.repeat(scales, 4), np.arange(200) % 10, layout=layout).sample(0, 10)
        for scales in ([1, 1], [3, 0.2])
    )
    np.testing.assert_allclose(first.test.rows, second.test.rows, atol=1e-5)
