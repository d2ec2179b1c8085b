"""A classifier's errors on each row, from its probabilities and one-hot labels."""

from crosswire.compute.backend import Array

_POWERS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4)


def mistakes(probabilities: Array, labels: Array) -> Array:
    return probabilities.argmax(-1) != labels.argmax(-1)


def brier_scores(probabilities: Array, labels: Array) -> list[Array]:
    """Squared errors, with the probabilities made milder or bolder by each of several powers.

    Validation goes by the lowest mean of these. A few rows' mistakes tie too often to choose by,
    and without the powers a classifier that is right but too sure would lose.
    """
    raised = (probabilities**power for power in _POWERS)
    return [((each / each.sum(-1, keepdims=True) - labels) ** 2).sum(-1) for each in raised]
