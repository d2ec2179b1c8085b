"""The stacked denoising autoencoder as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosswire.data.rows import Rows
from crosswire.data.units import restored
from crosswire.estimators.coding import decode_rows
from crosswire.estimators.stacked import ROW_VARIANCE, Stacked
from crosswire.learners.stack import Stack
from crosswire.models.learner import first_output

_ROWS_CHECKED = 1000


class StackedAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Stacked):  # type: ignore[misc]
    """Denoising autoencoders, each trained on the code of the one below (Vincent et al. 2010).

    Parameters mean what the `transfer` keys of the same names do, with these differences.

    Parameters
    ----------
    epochs : for each layer, in each call of `fit` or `partial_fit`. None is 16; without a
        `learning_rate`, the first call takes as many more as make 4,000 updates.
    schedule : "interleaved", "layerwise" or "joint"
    learning_rate : one value or one a layer, for the rows as they are. None takes rates that suit
        the other parameters, and centres and scales the rows to suit those. If `loss` or `output`
        asks for a sigmoid, the rows stay as they are.
    random_state : an integer is the study's seed of that number

    Attributes
    ----------
    mean_, scale_ : the network sees (X - mean_) / scale_
    weights_ : for each layer, `encoder`, `encoder_bias`, `decoder` and `decoder_bias`, each with a
        leading axis of length 1
    loss_curves_ : (layers, epochs so far), the mean training loss of a sample, summed over units.
        End-to-end training has one more row, or under "joint" the only one.
    phases_ : the epochs of each call
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Train from fresh weights."""
        rows = self._start(validate_data(self, X))
        self._n_features_out = self.settings_.hidden[-1]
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
        if self.scale_ != 1 and np.square(rows).sum(1).mean() > 100 * ROW_VARIANCE:
            raise ValueError(
                "X lies over 10 times as far from the first data's mean as they did, and would "
                "saturate the network. Give every phase the same units, or call fit."
            )
        self._train(rows)
        return self

    def transform(self, X: ArrayLike) -> Rows:
        """The top layer's code."""
        return self._through(Stack.encode, X)

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that top-layer codes stand for."""
        check_is_fitted(self)
        rows = decode_rows(self._stack(), check_array(X, dtype=np.float32))
        return restored(rows, self.mean_, self.scale_)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the `stack_clean` error in the units of X, so that higher is better."""
        return -self._error(self._rows(X)) * self.scale_ * self.scale_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _error(self, rows: Rows) -> float:
        stack = self._stack()
        return float(stack.error(stack.backend.array(rows)[None])[0])
