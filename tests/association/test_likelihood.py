import pickle
from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from crosswire.association.templates import TEMPLATES
from crosswire.estimators.rbm import RBM

NOISE = np.random.default_rng(0)
ROWS = np.float32(
    abs(np.tile(TEMPLATES.reshape(10, -1), (30, 1)) - (NOISE.random((300, 50)) < 0.05))
)


def fitted(units, rows=ROWS, **keys):
    return RBM(units, epochs=30, batch_size=10, device="cpu", random_state=0, **keys).fit(rows)


@pytest.mark.parametrize("units", [3, 12])  # fewer than the visible ones, and more
def test_the_probabilities_of_all_rows_add_up_to_one(units):
    every_row = np.array(list(product([0, 1], repeat=8)))
    assert np.exp(fitted(units, ROWS[:, :8]).score_samples(every_row)).sum() == pytest.approx(
        1, 1e-5
    )


def test_a_gaussian_density_integrates_to_one_in_the_rows_own_units():
    rows = 100 + 7 * NOISE.normal(size=(300, 1)) + 40 * (NOISE.random((300, 1)) < 0.3)
    places = np.linspace(-100, 300, 801)[:, None]
    assert np.exp(fitted(3, rows).score_samples(places)).sum() / 2 == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_annealing_comes_near_the_exact_value_at_20_units(visible):
    model = fitted(20, visible=visible, learning_rate=0.01 if visible == "binary" else 0.001)
    exact, rows = model.score_samples(ROWS[:20]), ROWS[:20]
    assert abs(model.score_samples(rows, "ais", steps=2000) - exact).max() < 0.2
    assert abs((model.score_samples(rows, "reverse", steps=2000) - exact).mean()) < 0.5
    assert abs(model.score_samples(rows, "ais", steps=1, chains=2) - exact).max() > 1


def test_a_grid_search_prefers_enough_units():
    search = GridSearchCV(fitted(1, learning_rate=0.01), {"n_components": [1, 10]}, cv=2)
    assert search.fit(ROWS).best_params_ == {"n_components": 10}


def test_too_many_units_for_an_exact_sum_are_refused():
    with pytest.raises(ValueError, match=r"exact would sum 2\^30 states"):
        fitted(30).score_samples(ROWS, "exact")


def test_a_pickle_without_the_rows_means_is_still_scored():
    model = fitted(5, learning_rate=0.01)
    exact = model.score(ROWS)
    del model.visible_mean_
    found = pickle.loads(pickle.dumps(model)).score_samples(ROWS, "ais", steps=2000).mean()
    assert found == pytest.approx(exact, abs=0.3)
