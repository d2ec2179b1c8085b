"""A stack with a classifier on top, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from crosswire.data.rows import Rows
from crosswire.estimators.stacked import Stacked
from crosswire.learners.stack import Stack
from crosswire.settings.training import JOINT, TrainingSettings


class StackedClassifier(ClassifierMixin, Stacked):  # type: ignore[misc]
    """Layers that first learn without labels, and are then fine-tuned with a softmax on top.

    The parameters are `StackedAutoencoder`'s. Under `schedule="joint"` nothing is pre-trained, and
    `epochs` count the passes with labels. Otherwise `fine_tune_epochs` do: None is what `epochs`
    would be by default, and `fine_tune_optimiser=None` is Adam.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        self._start(values, np.float32(indices[:, None] == np.arange(len(self.classes_))))  # type: ignore[arg-type]
        return self

    def predict_proba(self, X: ArrayLike) -> Rows:
        return self._through(Stack.probabilities, X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])

    def _closing(self, settings: TrainingSettings, usual_epochs: int) -> TrainingSettings:
        if settings.schedules == (JOINT,):
            return settings
        if self.fine_tune_epochs == 0:
            raise ValueError("fine_tune_epochs: the classifier learns in these, so it needs some")
        closing = {
            "fine_tune_epochs": settings.fine_tune_epochs or usual_epochs,
            "fine_tune_optimiser": settings.fine_tune_optimiser or "adam",
        }
        return settings.model_copy(update=closing)
