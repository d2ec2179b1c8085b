"""The contest between the arms, without the workflow."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis
from sklearn.decomposition import PCA

from crosswire import compute
from crosswire.data.generated import generate, with_covariance_of
from crosswire.data.layout import Layout
from crosswire.errors import InputError
from crosswire.models.loop import TrainingLoop
from crosswire.settings.worth import SearchSettings, WorthSettings
from crosswire.worth.arms import Arms
from crosswire.worth.contest import Contest
from crosswire.worth.linear import best_linear
from crosswire.worth.sources import compressed_bits
from crosswire.worth.starts import Pretraining, shuffled

GROUPS, LABELS = np.arange(400) % 10, np.arange(400) // 10 % 3
PLAN = SearchSettings(updates=[4, 20], tuned_up_to=4)


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    causes = generator.normal(size=(400, 3)) + 6 * np.eye(3)[LABELS]
    return 5 + causes @ generator.normal(size=(3, 16)) + 0.3 * generator.normal(size=(400, 16))


@pytest.fixture
def trials(tmp_path):
    """Every run of the target's own arms, with the linear arm's after them."""

    def run(target, repeats=range(1), amounts=(20,), plan=PLAN, **keys):
        backend = compute.select("cpu")
        worth = WorthSettings(**{"hidden": [8, 3], "learning_rate": 0.02} | keys)
        settings, spread = worth.training, worth.spread
        starts, found, linear = (tmp_path / name for name in ("starts.npz", "a.csv", "b.csv"))
        Pretraining(backend, settings, 20, spread, TrainingLoop()).save_own_kind(
            target, repeats, starts
        )
        arms = Arms(backend, settings, spread, target, amounts, repeats, starts, False)
        arms.write_trials(found, plan, TrainingLoop())
        arms.write_linear(linear, with_linear_arm=True)
        return pd.concat(map(pd.read_csv, (found, linear)), ignore_index=True)

    return run


@pytest.mark.parametrize("labels", [None, LABELS])
def test_only_the_amount_is_fitted_on_and_the_test_rows_choose_nothing(
    target_of, trials, rows, labels
):
    target = target_of(rows, GROUPS, labels)
    deal, plain = target.groups.deal(0, 10, 12), trials(target)

    def after_changing(positions):
        changed = rows.copy()
        changed[positions] += 9 * np.random.default_rng(1).normal(size=(len(positions), 16))
        return trials(target_of(changed, GROUPS, labels))

    pd.testing.assert_frame_equal(after_changing(deal.pool[20:]), plain)
    tested = after_changing(deal.test)
    pd.testing.assert_frame_equal(tested.drop(columns="error"), plain.drop(columns="error"))
    assert (tested["error"] != plain["error"]).all()
    assert (after_changing(deal.pool[19:20])["valid_error"] != plain["valid_error"]).any()
    others = after_changing(deal.own_kind)
    apart = [each[each["arm"] != "own_kind"] for each in (others, plain)]
    pd.testing.assert_frame_equal(*apart)
    assert not others.equals(plain)


def test_every_arm_gets_the_same_runs_and_shows_one_test_error(target_of, trials, rows):
    runs = trials(target_of(rows, GROUPS)).query("arm != 'linear'")
    for _, own in runs.groupby("arm"):
        assert own["updates"].tolist() == [0, *[4] * 6, 20]
        assert own["error"].dropna().index.tolist() == [own["valid_error"].idxmin()]
        assert own[["rate", "scale", "corruption"]].nunique().tolist() == [3, 3, 2]


@pytest.mark.parametrize("labels", [None, LABELS])
def test_runs_do_not_depend_on_those_beside_them(target_of, trials, rows, labels, monkeypatch):
    target = target_of(rows[:395], GROUPS, labels)  # so that test sets differ in size
    together = trials(target, range(3)).query("repeat == 2").reset_index(drop=True)
    monkeypatch.setattr(compute.select("cpu"), "working_bytes", 1)
    pd.testing.assert_frame_equal(trials(target, range(2, 3)), together, rtol=1e-4)


def test_a_run_whose_weights_were_not_kept_gets_the_same_test_error(
    target_of, trials, rows, monkeypatch
):
    target, run = target_of(rows, GROUPS), Contest.__call__
    kept = trials(target)

    def forgetful(contest, *arguments):
        errors = run(contest, *arguments)
        contest._leaders.clear()
        return errors

    monkeypatch.setattr(Contest, "__call__", forgetful)
    pd.testing.assert_frame_equal(trials(target), kept, check_exact=True)


def test_errors_are_in_the_datas_units_and_fresh_comes_near_pca(target_of, trials, rows):
    target, plan = target_of(rows, GROUPS), SearchSettings(updates=[20, 100, 1000], tuned_up_to=100)
    errors = trials(target, amounts=[150], plan=plan).groupby("arm")["error"].min()
    deal = target.groups.deal(0, 10, 12)
    pca, test = PCA(3).fit(rows[deal.pool[:150]]), rows[deal.test]
    expected = np.square(pca.inverse_transform(pca.transform(test)) - test).sum(1).mean()
    assert errors["linear"] == pytest.approx(expected, rel=1e-3)
    assert 0.9 < errors["fresh"] / expected < 1.1


def test_the_dct_is_chosen_where_few_rows_are_smooth(target_of):
    walks = np.random.default_rng(0).normal(size=(400, 32)).cumsum(1)
    target = target_of(walks, GROUPS)
    assert best_linear(target.sample(0, 6), target.layout, 8, 0).method == "dct"


@pytest.mark.parametrize(
    "keys",
    [
        {"schedules": "layerwise", "fine_tune_epochs": 2},
        {"tied": True, "optimiser": "momentum", "learning_rate": 0.002},
        {"module": "config/convolutional.py:Net", "learning_rate": 0.005},
    ],
)
def test_any_learner_classifies(target_of, trials, rows, checkout, monkeypatch, keys):
    if "module" in keys:
        pytest.importorskip("torch").set_num_threads(1)
        monkeypatch.chdir(checkout)
    target = target_of(np.tile(rows, 4), GROUPS, LABELS, Layout((8, 8), "yx"))
    found = trials(target, plan=SearchSettings(updates=[4, 60], tuned_up_to=4), **keys)
    assert set(found["outcome"]) == {"classification"} and "probe" in set(found["method"])
    assert found["error"].max() < 0.3  # guessing gives 0.67


def test_an_amount_that_does_not_fit_is_left_out_unless_it_is_the_least(target_of, trials, rows):
    target = target_of(rows, GROUPS)
    assert set(trials(target, amounts=[20, 300])["amount"]) == {20}
    with pytest.raises(InputError, match="even 300 is more rows"):
        trials(target, amounts=[300])


def test_shuffling_keeps_each_arrays_values_but_not_their_places():
    state = {name: np.arange(60.0).reshape(6, 10) for name in ("weights", "buffer.mean")}
    found = shuffled(state, 0)
    assert sorted(found["weights"].ravel()) == list(range(60))
    assert np.ptp(found["weights"], axis=1).min() > 10  # values cross from row to row
    assert found["buffer.mean"] is state["buffer.mean"]


@pytest.mark.parametrize("width", [4, 3000])
def test_the_stand_in_keeps_second_order_statistics_alone(width):
    generator = np.random.default_rng(0)
    rows = np.float32(3 + generator.exponential(size=(2500, 2)) @ generator.normal(size=(2, width)))
    own, found = rows[:, :4], with_covariance_of(rows)[:, :4]
    np.testing.assert_allclose(found.mean(0), own.mean(0), atol=0.1)
    np.testing.assert_allclose(np.cov(found.T), np.cov(own.T), atol=0.1 * own.var(0).max())
    assert abs(kurtosis(found)).max() < 0.4 and kurtosis(own).min() > 1.5


def test_generated_sources_have_their_statistics():
    square = Layout((32, 32), "yx")
    leaves, noise = (square.planes(generate(n, 300, square)) for n in ("dead_leaves", "pink_noise"))
    assert 0.6 < (np.diff(leaves) == 0).mean() < 0.98  # flat, but for edges
    power = np.square(abs(np.fft.fft2(noise * np.outer(*[np.hanning(32)] * 2)))).mean((0, 1))
    assert power[0, 4] / power[0, 8] == pytest.approx(4, rel=0.3)
    assert generate("dead_leaves", 5, Layout((6, 64), "ct")).shape == (5, 384)
    white = np.random.default_rng(0).normal(size=noise.shape)
    sizes = [compressed_bits((each - each.mean()) / each.std()) for each in (leaves, noise, white)]
    assert sizes == sorted(sizes) and 7 < sizes[-1] < 7.6  # a Gaussian's entropy is 7.05 bits
