"""Independent component analysis."""

from typing import Any


def independent_rotation(white: Any, xp: Any) -> Any:
    """Symmetric FastICA with the log cosh contrast."""
    turn = xp.eye(white.shape[1], dtype=white.dtype)
    for _ in range(50):
        scores = xp.tanh(white @ turn)
        left, _, right = xp.linalg.svd(
            white.T @ scores / len(white) - turn * (1 - scores * scores).mean(axis=0)
        )
        turn = left @ right
    return turn
