"""A Bayesian staircase over a ladder of budgets, and the threshold that its answers give.

It is Kontsevich and Tyler's psi method on a grid of thresholds and slopes. Everything is in
rungs, which are evenly spaced in log budget.
"""

import numpy as np
from scipy import special

from .intervals import Array, Estimate, two_way_mean

RUNGS = 13
LADDER = 2 ** np.linspace(-6, 2, RUNGS)
"""Each rung's budget, as a multiple of the one that the coordinator named."""

_LAPSE = 0.02
_THRESHOLDS = np.linspace(-2, RUNGS + 1, 65)
_WIDTHS = np.geomspace(0.4, 2.5, 5)


def chance_correct(rung: Array | float, threshold: Array | float, width: Array | float) -> Array:
    """The psychometric function: a half far below `threshold`, 75% at it, 98% far above."""
    rise = 0.5 - _LAPSE
    return np.asarray(
        0.5 + rise * special.ndtr((rung - threshold) / width + special.ndtri(0.25 / rise))
    )


_GRID = np.repeat(_THRESHOLDS, len(_WIDTHS))
_CORRECT = chance_correct(np.arange(RUNGS)[:, None], _GRID, np.tile(_WIDTHS, len(_THRESHOLDS)))
_LOG_LIKELIHOOD = np.log([1 - _CORRECT, _CORRECT])  # (wrong or right, rung, grid point)
_ENTROPY = special.entr(_CORRECT) + special.entr(1 - _CORRECT)


def _evidence(rungs: Array, correct: Array) -> Array:
    return np.asarray(_LOG_LIKELIHOOD[correct.astype(int), rungs.astype(int)])


def next_rung(rungs: Array, correct: Array) -> int:
    """The rung whose answer is expected to tell most, given one reader's answers so far."""
    posterior = special.softmax(_evidence(rungs, correct).sum(0))
    right = _CORRECT @ posterior
    return int((special.entr(right) + special.entr(1 - right) - _ENTROPY @ posterior).argmax())


def threshold_rung(rungs: Array, correct: Array, reader: Array, series: Array) -> Estimate:
    """The mean of the readers' 75% thresholds, with readers and series as random effects.

    A reader's threshold is their posterior mean. Leaving out one answer at a time gives each
    answer's contribution to it, from which `two_way_mean` takes the variance.
    """
    contributions, posterior_variance = np.empty(len(rungs)), 0.0
    for name in np.unique(reader):
        own = reader == name
        evidence = _evidence(rungs[own], correct[own])
        posterior = special.softmax(evidence.sum(0))
        mean = posterior @ _GRID
        without = special.softmax(evidence.sum(0) - evidence, axis=1) @ _GRID
        contributions[own] = mean + (own.sum() - 1) * (without.mean() - without)
        posterior_variance += own.mean() ** 2 * (posterior @ (_GRID - mean) ** 2)
    return two_way_mean(contributions, reader, series).as_number(posterior_variance)


def budget_at(rung: float, lowest: float) -> float:
    """The budget at any height on the ladder whose first rung is `lowest`."""
    return float(lowest * (LADDER[1] / LADDER[0]) ** rung)
