"""The smallest perturbation that flips each series, in any norm, region and band."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..settings import setting
from .balls import BALLS, Ball
from .base import Confined, Norm, norm_setting, steps_setting
from .batch import column
from .boundary import BoundaryWalk
from .descent import descend
from .goal import Goal, one_hot
from .problem import Problem

_STEPS_PER_WALK = 20
_SCREENING_SHARE = 0.2  # of the steps, at most, to find the nearest rival classes


@dataclass(frozen=True)
class MinimumNorm(Confined):
    """Walks along the boundary from several starts, and keeps the nearest flip of each series.

    The first walks head for the rival classes that the linearised model puts nearest, later ones
    start from noise, and the last refines the best so far.
    """

    title: ClassVar[str] = "Minimum norm"
    description: ClassVar[str] = "Searches for the smallest change that flips each series."
    budget_field: ClassVar[str | None] = None

    norm: Norm = norm_setting("l2")
    steps: int = steps_setting(150, "How many gradients to take; more buy more fresh starts.")
    linf: float | None = setting(
        None, "The largest change of one sample, if any.", low=0, high=1e12, symbol="L∞"
    )

    def bounds(self) -> dict[str, float]:
        return {"linf": self.linf} if self.norm == "wasserstein" and self.linf is not None else {}

    def unused(self) -> set[str]:
        return super().unused() | (set() if self.norm == "wasserstein" else {"linf"})

    def propose(self, problem: Problem) -> Tensor:
        ball = BALLS[self.norm](problem, self.bounds().get("linf"))
        rivals, spent = _nearest_rivals(problem, ball, int(_SCREENING_SHARE * self.steps))
        walks = max(1, (self.steps - spent) // _STEPS_PER_WALK)
        turns = (self.steps - spent) // walks
        best, smallest = torch.zeros_like(problem.x), problem.per_series(torch.inf)
        for index in range(walks):
            is_found = smallest.isfinite()
            if index < min(len(rivals), (walks + 1) // 2):
                walk = BoundaryWalk(problem, rivals[index], ball, turns)
            else:
                radius = smallest.where(is_found, problem.amplitude * ball.spread)
                start = ball.random_point(problem.noise(f"start {index}"), radius)
                # Where nothing has flipped yet, gentler turns may get through.
                pace = torch.where(is_found, 1.0, 0.5**index)
                if index == walks - 1 > 1:
                    start, pace = best.where(column(is_found), start), 0.2 * pace
                walk = BoundaryWalk(problem, problem.flip, ball, turns, start, pace)
            delta, score = descend(walk, (index / walks, (index + 1) / walks))
            best = delta.where(column(-score < smallest), best)
            smallest = smallest.minimum(-score)
        return best


def _nearest_rivals(problem: Problem, ball: Ball, most: int) -> tuple[list[Goal], int]:
    """Goals in order of their linearised distance, and the gradients spent on ranking them."""
    logits = problem.clean_logits
    count = min(most, logits.shape[1] - 1)
    if count < 2 or problem.target is not None:
        return [problem.flip], 0

    def goal(rival: Tensor) -> Goal:
        return Goal(problem.flip.anchor, one_hot(rival, logits), sign=-1, hard=True)

    def distance(rival: Tensor) -> Tensor:
        probe = problem.probe(torch.zeros_like(problem.x), goal(rival))
        return -goal(rival).value(logits) / (probe.steepness * ball.dual_size(probe.direction))

    likeliest = (logits + problem.flip.barred).topk(count).indices
    distances = torch.stack([distance(rival) for rival in likeliest.T], 1)
    return [
        goal(rival) for rival in likeliest.gather(1, distances.argsort(dim=1, stable=True)).T
    ], count
