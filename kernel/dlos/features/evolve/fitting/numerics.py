"""The little numerical analysis that fitting needs. SciPy has it too, but takes 140 MB."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Gives the value and the gradient."""

_MOST_STEPS, _MOST_HALVINGS = 500, 40
_FLAT, _ENOUGH_DESCENT = 1e-5, 1e-4


def expit(logits: ArrayLike) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, np.negative(logits))))


def logit(shares: ArrayLike) -> np.ndarray:
    return np.asarray(np.log(shares) - np.log1p(np.negative(shares)))


def minimum_near_zero(loss: Loss, bounds: Sequence[tuple[float | None, float | None]]) -> np.ndarray:
    """By BFGS from 0, which the bounds must allow. A parameter that presses against its bound sits a step out."""
    low = np.array([-np.inf if least is None else least for least, _ in bounds])
    high = np.array([np.inf if most is None else most for _, most in bounds])
    point = np.zeros(len(bounds))
    value, gradient = loss(point)
    # So that the first step is at most 1 long, and does not leap into another valley.
    curvature = max(1, float(np.linalg.norm(gradient))) * np.eye(len(point))
    for _ in range(_MOST_STEPS):
        free = ~(((point <= low) & (gradient >= 0)) | ((point >= high) & (gradient <= 0)))
        if np.abs(gradient[free]).max(initial=0) < _FLAT:
            break
        direction = np.zeros(len(point))
        direction[free] = -np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        for halvings in range(_MOST_HALVINGS):
            step = np.clip(point + direction / 2**halvings, low, high) - point
            new_value, new_gradient = loss(point + step)
            if new_value < value + _ENOUGH_DESCENT * min(0, gradient @ step):
                break
        else:
            break
        turn, foreseen = new_gradient - gradient, curvature @ step
        if turn @ step > 1e-10 * (step @ foreseen):
            curvature += np.outer(turn, turn) / (turn @ step) - np.outer(foreseen, foreseen) / (step @ foreseen)
        point, value, gradient = np.clip(point + step, low, high), new_value, new_gradient
    return point
