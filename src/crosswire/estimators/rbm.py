"""A restricted Boltzmann machine as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from crosswire import compute
from crosswire.compute.backend import Array
from crosswire.data.rows import Rows
from crosswire.errors import InputError
from crosswire.models import rbm
from crosswire.models.draws import Draws
from crosswire.models.memory import Channel
from crosswire.settings.association import MemorySettings


class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Binary hidden units over binary or Gaussian visible ones, trained by CD-k or PCD.

    `visible="auto"` takes binary units for data within [0, 1] and Gaussian ones otherwise. Gaussian
    units see (X - mean_) / scale_. `learning_rate=None` is 0.1 for binary units and 0.003 for
    Gaussian ones, and a tenth of that with PCD. The fitted weights are named as in scikit-learn's
    BernoulliRBM.
    """

    def __init__(
        self,
        n_components: int = 256,
        *,
        visible: str = "auto",
        epochs: int = 20,
        learning_rate: float | None = None,
        batch_size: int = 100,
        momentum: float = 0.9,
        weight_decay: float = 2e-4,
        gibbs_steps: int = 1,
        persistent: bool = False,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.visible = visible
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.gibbs_steps = gibbs_steps
        self.persistent = persistent
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if self.visible not in ("auto", "binary", "gaussian"):
            raise InputError(f"visible: expected auto, binary or gaussian, not {self.visible!r}")
        rows = validate_data(self, X, dtype=np.float32)
        beyond = rows.min() < 0 or rows.max() > 1
        gaussian = self.visible == "gaussian" or (self.visible == "auto" and bool(beyond))
        draws = self._draws(self.random_state)
        channel = Channel.train(draws.backend.array(rows[None]), gaussian, self._settings(), draws)
        host, (machine,) = draws.backend.host, channel.rbms
        self.components_ = host(machine.weights)[0].T
        self.intercept_visible_ = host(machine.visible_bias)[0]
        self.intercept_hidden_ = host(machine.hidden_bias)[0]
        self.mean_, self.scale_ = host(channel.centre)[0, 0], host(channel.spread)[0, 0, 0]
        self.visible_ = "gaussian" if gaussian else "binary"
        self._n_features_out = self.n_components
        return self

    def transform(self, X: ArrayLike) -> Rows:
        """P(h = 1 | v) for each row."""
        machine, visible = self._machine_with(X)
        return machine.backend.host(machine.hidden(visible)[0])

    def inverse_transform(self, X: ArrayLike) -> Rows:
        """The visible units' means, given rows of hidden states."""
        machine, hidden = self._machine(), check_array(X, dtype=np.float32)
        if hidden.shape[1] != self._n_features_out:
            raise InputError(f"X has {hidden.shape[1]} columns, not {self._n_features_out}")
        return self._in_data_units(machine, machine.visible(machine.backend.array(hidden[None])))

    def free_energy(self, X: ArrayLike) -> Rows:
        """Minus each row's log-likelihood, up to a constant."""
        machine, visible = self._machine_with(X)
        return machine.backend.host(machine.free_energy(visible)[0])

    def gibbs(self, X: ArrayLike, steps: int = 1, random_state: Any = None) -> Rows:
        """Draws of the visible units, after `steps` rounds of Gibbs sampling from each row."""
        machine, visible = self._machine_with(X)
        keys = machine.backend.row_keys(self._draws(random_state).keys(), visible.shape[1])
        return self._in_data_units(machine, machine.gibbs(visible, keys, steps))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _settings(self) -> MemorySettings:
        names = ("epochs", "batch_size", "momentum", "weight_decay", "gibbs_steps", "persistent")
        training = {name: getattr(self, name) for name in names}
        stack = {"hidden": self.n_components, "channel": training}
        if self.learning_rate is not None:
            training["learning_rate"] = stack["gaussian_learning_rate"] = self.learning_rate
        elif self.persistent:  # the chains must keep up with the weights
            training["learning_rate"], stack["gaussian_learning_rate"] = 0.01, 0.0003
        return MemorySettings.model_validate(stack)

    def _draws(self, random_state: Any) -> Draws:
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return Draws(compute.select(self.device), [seed], ("RBM",))

    def _machine(self) -> rbm.RBM:
        check_is_fitted(self)
        backend = compute.select(self.device)
        fitted = (self.components_.T, self.intercept_visible_, self.intercept_hidden_)
        weights, visible_bias, hidden_bias = (backend.array(array[None]) for array in fitted)
        return rbm.RBM(backend, weights, visible_bias, hidden_bias, self.visible_ == "gaussian")

    def _machine_with(self, X: ArrayLike) -> tuple[rbm.RBM, Array]:
        machine = self._machine()
        rows = (validate_data(self, X, dtype=np.float32, reset=False) - self.mean_) / self.scale_
        machine.check(rows)
        return machine, machine.backend.array(rows[None])

    def _in_data_units(self, machine: rbm.RBM, visible: Array) -> Rows:
        return np.asarray(machine.backend.host(visible[0]) * self.scale_ + self.mean_)
