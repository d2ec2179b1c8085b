"""The stacked denoising autoencoder as a scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosswire import compute
from crosswire.data.rows import Rows
from crosswire.estimators.coding import decode_rows, encode_rows
from crosswire.models.stack import Stack, first_output, initial_weights
from crosswire.models.trainer import Trainer
from crosswire.settings.transfer import TrainingSettings
from crosswire.transfer.schedules import phase_turns

_FIRST_RATE, _UPPER_RATE = 0.002, 0.5
_TRAINING_KEYS = TrainingSettings.model_fields.keys()


class StackedAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Denoising autoencoders, each trained on the code of the one below (Vincent et al. 2010).

    Parameters mean what the `transfer` keys of the same names do, with these differences.

    Parameters
    ----------
    epochs : for each layer, in each call of `fit` or `partial_fit`
    schedule : "interleaved" or "layerwise"
    learning_rate : one value or one a layer. None is 0.002 for layer 1 and 0.5 above it.
    random_state : an integer is the study's seed of that number

    Attributes
    ----------
    weights_ : for each layer, `encoder`, `encoder_bias`, `decoder` and `decoder_bias`, each with a
        leading axis of length 1
    loss_curves_ : (layers, epochs so far), the mean training loss of a sample, summed over units
    """

    def __init__(
        self,
        hidden: Sequence[int] = (256, 64, 16),
        *,
        epochs: int = 16,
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
        rows = validate_data(self, X, dtype=np.float32, order="C")
        settings = self._settings()
        given = self.random_state
        drawn = not isinstance(given, Integral)
        self.seed_ = int(check_random_state(given).randint(2**31) if drawn else given)  # type: ignore[arg-type]
        self.output_ = first_output(settings, rows)
        self.weights_ = initial_weights(rows.shape[1], settings, [self.seed_])
        self.loss_curves_ = np.empty((len(settings.hidden), 0))
        self._n_features_out = settings.hidden[-1]
        return self._train(rows)

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on training from the present weights: a curriculum's next phase."""
        if not hasattr(self, "weights_"):
            return self.fit(X)
        rows = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        if self.output_ == "sigmoid" and first_output(self._settings(), rows) == "linear":
            raise ValueError("X leaves [0, 1], but the first data did not; use output='linear'")
        return self._train(rows)

    def transform(self, X: ArrayLike) -> Rows:
        """The top layer's code."""
        check_is_fitted(self)
        return encode_rows(self._stack(), validate_data(self, X, dtype=np.float32, reset=False))

    def inverse_transform(self, X: ArrayLike) -> Rows:
        """The rows that top-layer codes stand for."""
        check_is_fitted(self)
        return decode_rows(self._stack(), check_array(X, dtype=np.float32))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the `stack_clean` error, so that higher is better."""
        check_is_fitted(self)
        stack, rows = self._stack(), validate_data(self, X, dtype=np.float32, reset=False)
        return -float(stack.errors(stack.backend.array(rows)[None], "stack_clean")[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _settings(self) -> TrainingSettings:
        shared = self.get_params().items()
        values = {key: np.asarray(v).tolist() for key, v in shared if key in _TRAINING_KEYS}
        if self.learning_rate is None:
            values["learning_rate"] = [_FIRST_RATE] + [_UPPER_RATE] * (np.size(self.hidden) - 1)
        return TrainingSettings.model_validate({**values, "schedules": self.schedule})

    def _stack(self) -> Stack:
        backend = compute.select(self.device)
        return Stack.from_weights(
            backend, self.weights_, self.settings_, self.output_, [self.seed_]
        )

    def _train(self, rows: Rows) -> Self:
        check_scalar(self.epochs, "epochs", Integral, min_val=1)
        self.settings_ = settings = self._settings()
        stack, done = self._stack(), self.loss_curves_.shape[1]
        # There is no validation split here; one row lets the trainer check the final weights.
        trainer = Trainer(stack.backend, settings, [self.seed_], rows, rows[:1])
        curves = np.pad(self.loss_curves_, ((0, 0), (0, self.epochs)))
        epochs = range(done, done + self.epochs)
        for _, depth, epoch in phase_turns(settings.schedules[0], len(curves), epochs):
            curves[depth, epoch] = trainer.epoch(stack, depth, epoch)[0, 0]
        self.weights_, self.loss_curves_ = stack.weights(), curves
        return self
