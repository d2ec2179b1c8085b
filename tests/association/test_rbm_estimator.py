import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from crosswire.association.templates import TEMPLATES
from crosswire.estimators.rbm import RBM

ROWS = np.tile(TEMPLATES.reshape(10, -1), (10, 1))


@parametrize_with_checks([RBM(4, epochs=2, device="cpu")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("scale", "visible"), [(1, "binary"), (255, "gaussian")])
def test_rows_are_reconstructed_in_their_own_units(scale, visible):
    rows = scale * ROWS
    rbm = RBM(30, epochs=100, batch_size=10, device="cpu", random_state=0).fit(rows)
    assert rbm.visible_ == visible
    assert abs(rbm.inverse_transform(rbm.transform(rows)) - rows).mean() < 0.05 * scale
    assert abs(rbm.gibbs(rows, 3, random_state=0) - rows).mean() < 0.4 * scale
    assert rbm.free_energy(rows).max() < rbm.free_energy(scale - rows).min()


def test_binary_units_refuse_bytes_in_training_and_after():
    with pytest.raises(ValueError, match=r"inputs in \[0, 1\], but these run from 0 to 255"):
        RBM(visible="binary", device="cpu").fit(255 * ROWS)
    with pytest.raises(ValueError, match=r"inputs in \[0, 1\]"):
        RBM(3, epochs=1, device="cpu").fit(ROWS).transform(255 * ROWS)
