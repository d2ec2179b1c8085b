"""The pipeline's whitening as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crosswire import compute
from crosswire.data import whitening
from crosswire.data.rows import Rows, spans
from crosswire.settings.datasets import WhiteningSettings


class Whitener(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Decorrelate features, and scale the result to a mean variance of 1. Works in float32.

    Parameters
    ----------
    method : "zca", "pca", "ica" or "none"
    regulariser : added to every eigenvalue, in units of their mean; at least 1e-6.
        The default whitens almost fully, while 100 only damps the strongest directions.
    device : "auto", "cpu" or "cuda", for fitting

    Attributes
    ----------
    whitener_ : the fitted map, with `mean`, `forward` and `backward` arrays and `save(path)`
    """

    def __init__(
        self, method: str = "zca", regulariser: float = 0.01, device: str = "auto"
    ) -> None:
        self.method = method
        self.regulariser = regulariser
        self.device = device

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        settings = WhiteningSettings(whitening=self.method, regulariser=self.regulariser)  # type: ignore[arg-type]
        rows = validate_data(self, X, dtype=np.float32, ensure_min_samples=2)
        self.whitener_ = whitening.Whitener.fit(
            lambda: (rows[span] for span in spans(*rows.shape)),
            settings.whitening,
            settings.regulariser,
            compute.select(self.device).xp,
        )
        self._n_features_out = rows.shape[1]
        return self

    def transform(self, X: ArrayLike) -> Rows:
        check_is_fitted(self)
        return self.whitener_.transform(validate_data(self, X, dtype=np.float32, reset=False))

    def inverse_transform(self, X: ArrayLike) -> Rows:
        check_is_fitted(self)
        return self.whitener_.inverse_transform(check_array(X, dtype=np.float32))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
