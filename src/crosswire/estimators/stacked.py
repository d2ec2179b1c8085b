"""What the stack's two estimators share: their parameters, their units and their training."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from crosswire import compute
from crosswire.compute.backend import Array
from crosswire.data.rows import Rows
from crosswire.data.units import mean_and_spread, rescaled, unchanged_units
from crosswire.estimators.coding import through
from crosswire.estimators.epochs import default_epochs, whole_batches
from crosswire.learners.stack import Stack
from crosswire.models.learner import Design, first_output
from crosswire.models.loop import State, prefixed, under
from crosswire.models.stack import layer_weights, named
from crosswire.models.trainer import examples, next_phase, train_phase
from crosswire.settings.training import JOINT, TrainingSettings

_STUDY = TrainingSettings()  # the defaults that the estimators share with a study
_LINEAR_RATE, _SIGMOID_RATE, _UPPER_RATE = 0.002, 0.1, 0.5  # the first two by layer 1's output
_RBM_RATES = 0.01, 0.1  # with a Gaussian side, and with none
_UNBOUNDED_RATE = 0.0005  # for units that can pass on signals of any size
_ADAM_RATE = 0.001
# The mean squared length of a centred row at which the linear rate works, whatever its width.
# Shorter rows hardly move layer 1's sigmoids, and longer ones saturate them.
ROW_VARIANCE = 256
_USUAL_EPOCHS, _FEWEST_UPDATES = 16, 4000


class Stacked(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden: Sequence[int] = _STUDY.hidden,
        *,
        epochs: int | None = None,
        schedule: str = _STUDY.schedules[0],
        layer: str = _STUDY.layer,
        activation: str = _STUDY.activation,
        linear_code: bool | None = None,
        output: str = _STUDY.output,
        tied: bool = _STUDY.tied,
        init: str = _STUDY.init,
        init_gain: float = 1.0,
        loss: str = _STUDY.loss,
        corruption: float | Sequence[float] | None = None,
        scale_unmasked: bool = _STUDY.scale_unmasked,
        optimiser: str | None = None,
        batch_size: int = _STUDY.batch_size,
        learning_rate: float | Sequence[float] | None = None,
        momentum: float = _STUDY.momentum,
        weight_decay: float = _STUDY.weight_decay,
        warmup_steps: int = _STUDY.warmup_steps,
        falling_rate: bool = _STUDY.falling_rate,
        reshuffle: bool = _STUDY.reshuffle,
        fine_tune_epochs: int | None = None,
        fine_tune_optimiser: str | None = None,
        fine_tune_rate: float | None = None,
        shrink: float = _STUDY.shrink,
        perturb: float = _STUDY.perturb,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden, self.epochs, self.schedule = hidden, epochs, schedule
        self.layer, self.activation, self.linear_code = layer, activation, linear_code
        self.output, self.tied, self.init, self.init_gain = output, tied, init, init_gain
        self.loss, self.corruption, self.scale_unmasked = loss, corruption, scale_unmasked
        self.optimiser, self.batch_size, self.learning_rate = optimiser, batch_size, learning_rate
        self.momentum, self.weight_decay, self.warmup_steps = momentum, weight_decay, warmup_steps
        self.falling_rate, self.reshuffle = falling_rate, reshuffle
        self.fine_tune_epochs, self.fine_tune_rate = fine_tune_epochs, fine_tune_rate
        self.fine_tune_optimiser = fine_tune_optimiser
        self.shrink, self.perturb = shrink, perturb
        self.device, self.random_state = device, random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """What a pickle lacks takes its default, so that saved models stay readable."""
        defaults = type(self)().get_params()
        if "weights_" in state:
            defaults["mean_"], defaults["scale_"] = unchanged_units(state["n_features_in_"])
            defaults |= {"phases_": [state["loss_curves_"].shape[1]], "classifier_": {}}
        super().__setstate__(defaults | state)
        if "settings_" in state:
            self.settings_ = TrainingSettings(**vars(state["settings_"]))

    def _start(self, values: NDArray[Any], labels: Rows | None = None) -> Rows:
        """Train from fresh weights, and return the rows as the network saw them."""
        settings = self._settings()
        self.mean_, self.scale_ = self._units(values)
        rows = rescaled(values, self.mean_, self.scale_)
        given = self.random_state
        drawn = not isinstance(given, Integral)
        self.seed_ = int(check_random_state(given).randint(2**31) if drawn else given)  # type: ignore[arg-type]
        self.output_ = first_output(settings, rows)
        self.phases_: list[int] = []
        self._train(rows, labels)
        return rows

    def _train(self, rows: Rows, labels: Rows | None = None) -> None:
        """One more phase."""
        settings, first = self._settings(), not self.phases_
        usual = _USUAL_EPOCHS
        if self.epochs is None and self.learning_rate is None:
            rows = whole_batches(rows, settings.batch_size)
            labels = None if labels is None else whole_batches(labels, settings.batch_size)
            usual = default_epochs(len(rows), settings.batch_size, usual, _FEWEST_UPDATES * first)
        count = usual if self.epochs is None else self.epochs
        check_scalar(count, "epochs", Integral, min_val=1)
        self.settings_ = self._closing(settings, usual)
        backend, phase, done = compute.select(self.device), len(self.phases_), sum(self.phases_)
        stack = next_phase(backend, self._design(), {} if first else self._state(), phase)
        before = None if first else self.loss_curves_[None, :, :, None]
        data = examples(backend, rows, labels)
        losses = train_phase(stack, range(done, done + count), data, None, phase, before)
        learned = stack.learned()
        self.weights_, self.classifier_ = layer_weights(learned), under("classifier", learned)
        self.loss_curves_: NDArray[np.float64] = losses[0, :, :, 0]
        self.phases_ = [*self.phases_, count]

    def _closing(self, settings: TrainingSettings, usual_epochs: int) -> TrainingSettings:
        """`settings` with the fine-tuning that this estimator does unasked."""
        return settings

    def _settings(self) -> TrainingSettings:
        values = {
            key: np.asarray(value).tolist()
            for key, value in self.get_params().items()
            if key in TrainingSettings.model_fields and value is not None
        }
        if str(self.schedule).lower() == JOINT:
            values.setdefault("optimiser", "adam")
        settings = TrainingSettings.model_validate({**values, "schedules": self.schedule})
        if self.learning_rate is None:
            rates = self._default_rates(settings)
            return TrainingSettings.model_validate({**dict(settings), "learning_rate": rates})
        return settings

    def _default_rates(self, settings: TrainingSettings) -> list[float]:
        depth, bounded = len(settings.hidden), self._asks_for_sigmoid()
        if settings.optimiser == "adam":
            return [_ADAM_RATE]
        if settings.activation != "sigmoid":
            rates = [_UNBOUNDED_RATE]
        elif settings.schedules == (JOINT,):
            rates = [_SIGMOID_RATE if bounded else _LINEAR_RATE]
        elif settings.layer == "rbm":
            rates = [_RBM_RATES[bounded]] + [_RBM_RATES[1]] * (depth - 1)
        else:
            rates = [_SIGMOID_RATE if bounded else _LINEAR_RATE] + [_UPPER_RATE] * (depth - 1)
        if settings.linear_code:
            rates[-1] = min(rates[-1], _LINEAR_RATE if depth == 1 else _RBM_RATES[0])
        # Momentum adds up this many steps.
        steps = 1 / (1 - settings.momentum) if settings.optimiser == "momentum" else 1
        return [rate / steps for rate in rates]

    def _asks_for_sigmoid(self) -> bool:
        return str(self.output).lower() == "sigmoid" or str(self.loss).lower() == "cross_entropy"

    def _units(self, rows: NDArray[Any]) -> tuple[NDArray[Any], float]:
        """`mean_` and `scale_` for these training rows."""
        unchanged = unchanged_units(rows.shape[1])
        if self.learning_rate is not None or self._asks_for_sigmoid():
            return unchanged
        mean, spread = mean_and_spread(rows)
        scale = spread * (rows.shape[1] / ROW_VARIANCE) ** 0.5
        # Whitened patches of 8 to 32 pixels a side suit the rates, and so train as in a study.
        suited = 0.49 < scale < 2.01 and np.abs(mean).max() < 0.01 * spread
        return unchanged if suited else (mean, scale)

    def _rows(self, X: ArrayLike) -> Rows:
        """X as the network sees it."""
        check_is_fitted(self)
        return rescaled(validate_data(self, X, reset=False), self.mean_, self.scale_)

    def _through(self, method: Callable[[Stack, Array], Array], X: ArrayLike) -> Rows:
        """What the stack makes of X, a chunk at a time so that X is never copied whole."""
        check_is_fitted(self)
        rows, stack = validate_data(self, X, reset=False), self._stack()
        rescale = partial(rescaled, mean=self.mean_, scale=self.scale_)
        return through(stack.backend, partial(method, stack), rows, rescale)

    def _design(self) -> Design:
        settings, shape = self.settings_, (self.n_features_in_,)
        classes = len(getattr(self, "classes_", ()))
        return Design(settings, settings.schedules[0], (self.seed_,), shape, self.output_, classes)

    def _state(self) -> State:
        return named(self.weights_) | prefixed("classifier", self.classifier_)

    def _stack(self) -> Stack:
        stack = Stack(compute.select(self.device), self._design())
        stack.restore(self._state())
        return stack
