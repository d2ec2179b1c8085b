"""The stacked denoising autoencoder as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosswire import compute
from crosswire.data.rows import Rows
from crosswire.estimators.coding import decode_rows, encode_rows
from crosswire.estimators.epochs import default_epochs, whole_batches
from crosswire.estimators.units import mean_and_spread, rescaled, restored, unchanged_units
from crosswire.models.stack import Stack, first_output, initial_weights
from crosswire.models.trainer import Trainer
from crosswire.settings.transfer import TrainingSettings
from crosswire.transfer.schedules import phase_turns

_LINEAR_RATE, _SIGMOID_RATE, _UPPER_RATE = 0.002, 0.1, 0.5  # the first two by layer 1's output
# The mean squared length of a centred row at which the linear rate works, whatever its width.
# Shorter rows hardly move layer 1's sigmoids, and longer ones saturate them.
_ROW_VARIANCE = 256
_USUAL_EPOCHS, _FEWEST_UPDATES = 16, 4000
_ROWS_CHECKED = 1000
_TRAINING_KEYS = TrainingSettings.model_fields.keys()


class StackedAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Denoising autoencoders, each trained on the code of the one below (Vincent et al. 2010).

    Parameters mean what the `transfer` keys of the same names do, with these differences.

    Parameters
    ----------
    epochs : for each layer, in each call of `fit` or `partial_fit`. None is 16; without a
        `learning_rate`, the first call takes as many more as make 4,000 updates.
    schedule : "interleaved" or "layerwise"
    learning_rate : one value or one a layer, for the rows as they are. None is 0.002 for layer 1
        and 0.5 above it, for rows centred and scaled to suit those. If `loss` or `output` asks for
        a sigmoid, the rows stay as they are and layer 1 takes 0.1.
    random_state : an integer is the study's seed of that number

    Attributes
    ----------
    mean_, scale_ : the network sees (X - mean_) / scale_
    weights_ : for each layer, `encoder`, `encoder_bias`, `decoder` and `decoder_bias`, each with a
        leading axis of length 1
    loss_curves_ : (layers, epochs so far), the mean training loss of a sample, summed over units
    """

    def __init__(
        self,
        hidden: Sequence[int] = (256, 64, 16),
        *,
        epochs: int | None = None,
        schedule: str = "interleaved",
        batch_size: int = 16,
        learning_rate: float | Sequence[float] | None = None,
        corruption: float | Sequence[float] = 0.3,
        loss: str = "squared",
        tied: bool = False,
        scale_unmasked: bool = True,
        init_gain: float = 1.0,
        output: str = "auto",
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.schedule = schedule
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.corruption = corruption
        self.loss = loss
        self.tied = tied
        self.scale_unmasked = scale_unmasked
        self.init_gain = init_gain
        self.output = output
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train from fresh weights."""
        values, settings = validate_data(self, X), self._settings()
        self.mean_, self.scale_ = self._units(values)
        rows = rescaled(values, self.mean_, self.scale_)
        given = self.random_state
        drawn = not isinstance(given, Integral)
        self.seed_ = int(check_random_state(given).randint(2**31) if drawn else given)  # type: ignore[arg-type]
        self.output_ = first_output(settings, rows)
        self.weights_ = initial_weights(rows.shape[1], settings, [self.seed_])
        self.loss_curves_ = np.empty((len(settings.hidden), 0))
        self._n_features_out = settings.hidden[-1]
        self._train(rows, _FEWEST_UPDATES)
        sample = rows[:: 1 + len(rows) // _ROWS_CHECKED]
        if self._error(sample) > 0.99 * sample.var(0, dtype=np.float64).sum() > 0:
            warnings.warn(
                "The stack rebuilds its training rows no better than their mean does. Try the "
                "defaults of learning_rate, epochs and hidden.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on training from the present weights: a curriculum's next phase."""
        if not hasattr(self, "weights_"):
            return self.fit(X)
        rows = self._rows(X)
        if self.output_ == "sigmoid" and first_output(self._settings(), rows) == "linear":
            raise ValueError("X leaves [0, 1], but the first data did not; use output='linear'")
        if self.scale_ != 1 and np.square(rows).sum(1).mean() > 100 * _ROW_VARIANCE:
            raise ValueError(
                "X lies over 10 times as far from the first data's mean as they did, and would "
                "saturate the network. Give every phase the same units, or call fit."
            )
        self._train(rows)
        return self

    def transform(self, X: ArrayLike) -> Rows:
        """The top layer's code."""
        rows = self._rows(X)
        return encode_rows(self._stack(), rows)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that top-layer codes stand for."""
        check_is_fitted(self)
        rows = decode_rows(self._stack(), check_array(X, dtype=np.float32))
        return restored(rows, self.mean_, self.scale_)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the `stack_clean` error in the units of X, so that higher is better."""
        return -self._error(self._rows(X)) * self.scale_ * self.scale_

    def __setstate__(self, state: dict[str, Any]) -> None:
        """What a pickle lacks takes its default, so that saved models stay readable."""
        defaults = StackedAutoencoder().get_params()
        if "weights_" in state:
            defaults["mean_"], defaults["scale_"] = unchanged_units(state["n_features_in_"])
        super().__setstate__(defaults | state)
        if "settings_" in state:
            self.settings_ = TrainingSettings(**vars(state["settings_"]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _settings(self) -> TrainingSettings:
        shared = self.get_params().items()
        values = {key: np.asarray(v).tolist() for key, v in shared if key in _TRAINING_KEYS}
        if self.learning_rate is None:
            first = _SIGMOID_RATE if self._asks_for_sigmoid() else _LINEAR_RATE
            values["learning_rate"] = [first] + [_UPPER_RATE] * (np.size(self.hidden) - 1)
        return TrainingSettings.model_validate({**values, "schedules": self.schedule})

    def _asks_for_sigmoid(self) -> bool:
        return str(self.output).lower() == "sigmoid" or str(self.loss).lower() == "cross_entropy"

    def _units(self, rows: NDArray[Any]) -> tuple[NDArray[Any], float]:
        """`mean_` and `scale_` for these training rows."""
        unchanged = unchanged_units(rows.shape[1])
        if self.learning_rate is not None or self._asks_for_sigmoid():
            return unchanged
        mean, spread = mean_and_spread(rows)
        scale = spread * (rows.shape[1] / _ROW_VARIANCE) ** 0.5
        # Whitened patches of 8 to 32 pixels a side suit the rates, and so train as in a study.
        suited = 0.49 < scale < 2.01 and np.abs(mean).max() < 0.01 * spread
        return unchanged if suited else (mean, scale)

    def _rows(self, X: ArrayLike) -> Rows:
        """X as the network sees it."""
        check_is_fitted(self)
        return rescaled(validate_data(self, X, reset=False), self.mean_, self.scale_)

    def _error(self, rows: Rows) -> float:
        stack = self._stack()
        return float(stack.errors(stack.backend.array(rows)[None], "stack_clean")[0])

    def _stack(self) -> Stack:
        backend = compute.select(self.device)
        return Stack.from_weights(
            backend, self.weights_, self.settings_, self.output_, [self.seed_]
        )

    def _train(self, rows: Rows, fewest_updates: int = 0) -> None:
        self.settings_ = settings = self._settings()
        count = _USUAL_EPOCHS if self.epochs is None else self.epochs
        if self.epochs is None and self.learning_rate is None:
            rows = whole_batches(rows, settings.batch_size)
            count = default_epochs(len(rows), settings.batch_size, count, fewest_updates)
        check_scalar(count, "epochs", Integral, min_val=1)
        stack, done = self._stack(), self.loss_curves_.shape[1]
        # There is no validation split here; one row lets the trainer check the final weights.
        trainer = Trainer(stack.backend, settings, [self.seed_], rows, rows[:1])
        curves = np.pad(self.loss_curves_, ((0, 0), (0, count)))
        epochs = range(done, done + count)
        for _, depth, epoch in phase_turns(settings.schedules[0], len(curves), epochs):
            curves[depth, epoch] = trainer.epoch(stack, depth, epoch)[0, 0]
        self.weights_, self.loss_curves_ = stack.weights(), curves
