import numpy as np

from crosswire.settings.worth import SearchSettings
from crosswire.worth.search import Search, chosen

PLAN = SearchSettings(updates=[10, 100, 160], tuned_up_to=100, rounds=2)


def searched(error, starts=1, lengths=PLAN.updates, state=None):
    def run(updates, entries):
        return np.array([error(e.start, updates, np.array(e.point)) for e in entries])

    search = Search(starts, PLAN, run)
    if state:
        search.restore(state)
    for updates in lengths:
        search.take(updates)
    return search


def bowl(start, updates, point):
    lowest, length = [([-3, 1, 0, 1], 100), ([1, 0, -2, 0], 160)][start]
    return np.square(point - lowest).sum() + abs(np.log(updates / length))


def test_each_start_finds_its_own_best_and_runs_nothing_twice():
    trials = searched(bowl, 2).trials
    best = [(trial.point, trial.updates) for trial in chosen(trials).values()]
    assert best == [((-3, 1, 0, 1), 100), ((1, 0, -2, 0), 160)]
    assert len({trial[:3] for trial in trials}) == len(trials)
    assert [t for t in trials if t.start == 0] == searched(bowl, 1).trials


def test_short_runs_leave_the_spread_alone():
    assert {trial.point[2] for trial in searched(bowl, 2, [10]).trials} == {0}


def test_a_search_leaves_rates_that_diverge():
    search = searched(lambda start, updates, point: np.nan if point[0] > -4 else 1 / updates)
    assert chosen(search.trials)[0].valid_error == 1 / 160


def test_a_search_goes_on_from_its_state():
    state = searched(bowl, 2, [10]).state()
    assert searched(bowl, 2, [100, 160], state).trials == searched(bowl, 2).trials
