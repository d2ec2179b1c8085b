"""A restricted Boltzmann machine as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from crosswire import compute
from crosswire.compute.backend import Array
from crosswire.data.rows import Rows
from crosswire.data.units import mean_and_spread, nearly_binary, rescaled, restored, unchanged_units
from crosswire.errors import InputError
from crosswire.estimators.epochs import default_epochs, whole_batches
from crosswire.models import likelihood, rbm
from crosswire.models.draws import Draws
from crosswire.settings.memory import MemorySettings, RBMSettings
from crosswire.settings.training import MAX_WIDTH

_STUDY = MemorySettings()  # the defaults that this estimator shares with a memory's RBMs
_RATES = {"binary": _STUDY.channel.learning_rate, "gaussian": _STUDY.gaussian_learning_rate}
_USUAL_EPOCHS, _FEWEST_UPDATES = 20, 1000
_EXACT_UNASKED = 20  # units
# So few units can put most of the mass in a state that only one chain in a hundred finds.
_FEW_UNITS = 32


class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Binary hidden units over binary or Gaussian visible ones, trained by CD-k or PCD.

    `visible="auto"` takes binary units for data within [0, 1] that have at least 0.4 of the
    variance of zeros and ones with their means, and Gaussian units otherwise. Gaussian units see
    (X - mean_) / scale_. `learning_rate=None` is 0.1 for binary units and 0.003 for Gaussian ones,
    a tenth of that with PCD, and lower in proportion beyond 1,024 columns. `epochs=None` is 20, and
    without a `learning_rate` as many more as make 1,000 updates. The fitted weights are named as in
    scikit-learn's BernoulliRBM.
    """

    def __init__(
        self,
        n_components: int = 256,
        *,
        visible: str = "auto",
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int = _STUDY.channel.batch_size,
        momentum: float = _STUDY.channel.momentum,
        weight_decay: float = _STUDY.channel.weight_decay,
        gibbs_steps: int = _STUDY.channel.gibbs_steps,
        persistent: bool = _STUDY.channel.persistent,
        falling_rate: bool = _STUDY.channel.falling_rate,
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
        self.falling_rate = falling_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if self.visible not in ("auto", "binary", "gaussian"):
            raise InputError(f"visible: expected auto, binary or gaussian, not {self.visible!r}")
        check_scalar(self.n_components, "n_components", Integral, min_val=1, max_val=MAX_WIDTH)
        values = validate_data(self, X)
        binary = self.visible == "binary" or (self.visible == "auto" and nearly_binary(values))
        self.visible_ = "binary" if binary else "gaussian"
        unchanged = unchanged_units(values.shape[1])
        self.mean_, self.scale_ = unchanged if binary else mean_and_spread(values)
        rows, settings = rescaled(values, self.mean_, self.scale_), self._settings()
        if self.epochs is None and self.learning_rate is None:
            rows = whole_batches(rows, settings.batch_size)
            epochs = default_epochs(len(rows), settings.batch_size, _USUAL_EPOCHS, _FEWEST_UPDATES)
            settings = settings.model_copy(update={"epochs": epochs})
        draws = self._draws(self.random_state).at("layer", 1)
        machine = rbm.RBM.initial(draws, rows.shape[1], self.n_components, not binary)
        self.visible_mean_ = rows.mean(0, dtype=float)
        if self.persistent:  # or else hidden units saturate to act as biases, and the chains stick
            machine.visible_bias[0] = draws.backend.array(
                likelihood.base_bias(machine, self.visible_mean_)
            )
        machine.fit(draws.backend.array(rows[None]), settings, draws)
        host = draws.backend.host
        self.components_ = host(machine.weights)[0].T
        self.intercept_visible_ = host(machine.visible_bias)[0]
        self.intercept_hidden_ = host(machine.hidden_bias)[0]
        self._n_features_out = self.n_components
        return self

    def transform(self, X: ArrayLike) -> Rows:
        """P(h = 1 | v) for each row."""
        machine, visible = self._machine_with(X)
        return machine.backend.host(machine.hidden(visible)[0])

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The visible units' means, given rows of hidden states."""
        machine, hidden = self._machine(), check_array(X, dtype=np.float32)
        if hidden.shape[1] != self._n_features_out:
            raise InputError(f"X has {hidden.shape[1]} columns, not {self._n_features_out}")
        return self._in_data_units(machine, machine.visible(machine.backend.array(hidden[None])))

    def free_energy(self, X: ArrayLike) -> Rows:
        """Minus each row's log-likelihood, up to a constant."""
        machine, visible = self._machine_with(X)
        return machine.backend.host(machine.free_energy(visible)[0])

    def score_samples(
        self, X: ArrayLike, method: str = "auto", steps: int = 10_000, chains: int | None = None
    ) -> NDArray[np.float64]:
        """Each row's log-likelihood in nats, or with Gaussian units its log density.

        `method` is `exact`, `ais`, or `reverse`, which anneals anew for every row. `auto` is exact
        up to 20 units. Annealing takes `steps`, in 100 `chains`, or 1,000 up to 32 units, or in
        reverse 10 for each row.
        """
        machine, visible = self._machine_with(X)
        units = likelihood.enumerated_units(machine)
        if method == "auto":
            method = "exact" if units <= _EXACT_UNASKED else "ais"
        if method not in ("exact", "ais", "reverse"):
            raise InputError(f"method: expected auto, exact, ais or reverse, not {method!r}")
        if method == "exact" and units > likelihood.MOST_EXACT_UNITS:
            raise InputError(
                f"method: exact would sum 2^{units} states; it takes at most "
                f"{likelihood.MOST_EXACT_UNITS} units"
            )
        check_scalar(steps, "steps", Integral, min_val=1)
        if chains is not None:
            check_scalar(chains, "chains", Integral, min_val=1)
        annealing = likelihood.Annealing(machine, self.visible_mean_, self._draws(0).keys(), steps)
        stretch = self.n_features_in_ * np.log(self.scale_)
        if method == "reverse":
            return np.asarray(annealing.reverse_log_likelihoods(visible, chains or 10) - stretch)
        exact, usual = method == "exact", 1000 if units <= _FEW_UNITS else 100
        total = (
            likelihood.exact_log_partition(machine)
            if exact
            else annealing.log_partition(chains or usual)
        )
        return np.asarray(-self.free_energy(X).astype(float) - total - stretch)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def gibbs(self, X: ArrayLike, steps: int = 1, random_state: Any = None) -> NDArray[Any]:
        """Draws of the visible units, after `steps` rounds of Gibbs sampling from each row."""
        machine, visible = self._machine_with(X)
        keys = machine.backend.row_keys(self._draws(random_state).keys(), visible.shape[1])
        return self._in_data_units(machine, machine.gibbs(visible, keys, steps))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of format 1 lacks the training rows' means, for which the biases stand in."""
        if "components_" in state:
            bias = state["intercept_visible_"]
            state = {
                "visible_mean_": expit(bias) if state["visible_"] == "binary" else bias
            } | state
        super().__setstate__({"falling_rate": False} | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _settings(self) -> RBMSettings:
        values = {name: getattr(self, name) for name in RBMSettings.model_fields}
        if self.epochs is None:
            values["epochs"] = _USUAL_EPOCHS
        if self.learning_rate is None:
            rate = rbm.rate_for_width(_RATES[self.visible_], self.n_features_in_)
            # Persistent chains must keep up with the weights.
            values["learning_rate"] = rate / 10 if self.persistent else rate
        return RBMSettings.model_validate(values)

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
        rows = rescaled(validate_data(self, X, reset=False), self.mean_, self.scale_)
        machine.check(rows)
        return machine, machine.backend.array(rows[None])

    def _in_data_units(self, machine: rbm.RBM, visible: Array) -> NDArray[Any]:
        return restored(machine.backend.host(visible[0]), self.mean_, self.scale_)
