"""The `linear` arm, which needs no source and no network, and linear probes of a code."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.transfer.baselines import strongest_cosines
from crosswire.worth.labels import brier_scores, mistakes
from crosswire.worth.target import Sample

_PENALTIES = 10.0 ** np.arange(3, -4, -1)
# A classifier has no bottleneck to match, so it may also take more terms than the code has.
_MORE_TERMS = 4


class Fit(NamedTuple):
    valid_error: float
    error: float
    method: str


def best_linear(sample: Sample, layout: Layout, terms: int, classes: int) -> Fit:
    """The best by validation of PCA and a DCT, or of classifiers on them and on the rows."""
    rows = [part.rows for part in sample[:3]]
    if not classes:
        bases = _bases(rows[0], layout, terms)
        return _best([_projection(sample, basis, name) for name, basis in bases.items()])
    features = {"raw": rows} | {
        f"{name}{count}": [each @ basis[:, -count:] for each in rows]
        for name, basis in _bases(rows[0], layout, _MORE_TERMS * terms).items()
        for count in (terms, basis.shape[1])
    }
    return _best([best_logistic(sample, each, classes, name) for name, each in features.items()])


def best_logistic(sample: Sample, features: Sequence[Rows], classes: int, name: str = "") -> Fit:
    """`features` are those of the training, validation and test rows."""
    centre = features[0].mean(0)
    # With this scale, one list of penalties suits any number of features.
    length = float(np.linalg.norm(features[0] - centre)) / np.sqrt(len(features[0])) or 1
    train, valid, test = ((each - centre) * np.float32(10 / length) for each in features)
    wanted = [np.eye(classes)[part.labels] for part in (sample.valid, sample.test)]
    fits = []
    for on_valid, on_test in _regressions(train, sample, [valid, test], classes):
        valid_error = min(scores.mean() for scores in brier_scores(on_valid, wanted[0]))
        fits.append(Fit(valid_error, mistakes(on_test, wanted[1]).mean(), name))
    return _best(fits)


def _regressions(
    train: Rows, sample: Sample, asked: Sequence[Rows], classes: int
) -> Iterator[list[NDArray[np.float64]]]:
    """Under each penalty, the probabilities of every class for each of `asked`."""
    from sklearn.dummy import DummyClassifier  # slow to load, and not needed without labels
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    labels, model = sample.train.labels, LogisticRegression(max_iter=300, warm_start=True)
    for penalty in _PENALTIES:
        chosen = model.set_params(C=1 / penalty) if np.ptp(labels) else DummyClassifier()
        # The faintest penalties may not converge, and validation judges them as they are.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            seen = np.eye(classes)[chosen.fit(train, labels).classes_]
        yield [chosen.predict_proba(rows) @ seen for rows in asked]


def _bases(rows: Rows, layout: Layout, terms: int) -> dict[str, Rows]:
    """(width, terms) each, with the strongest term last."""
    covariance, width = rows.T @ rows / len(rows), rows.shape[1]
    return {
        "pca": eigh(covariance, subset_by_index=(max(0, width - terms), width - 1))[1],
        "dct": strongest_cosines(covariance, layout, terms).astype(np.float32),
    }


def _projection(sample: Sample, basis: Rows, name: str) -> Fit:
    valid, test = (
        np.square((part.rows @ basis @ basis.T - part.rows) * sample.units).sum(1).mean(dtype=float)
        for part in (sample.valid, sample.test)
    )
    return Fit(valid, test, name)


def _best(fits: Sequence[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.valid_error)
