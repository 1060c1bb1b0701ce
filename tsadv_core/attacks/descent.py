"""The one loop that iterative attacks share. An attack supplies a `Walk`."""

import math

import torch
from torch import Tensor

from .batch import PerSeries, column
from .goal import Goal
from .problem import Probe, Problem

# Dropping finished series makes the host wait for a GPU, so there it is done less often.
_GPU_STEPS_PER_DROP = 4


class Walk(PerSeries):
    """The state of one attack on a batch: where it starts, and how it goes on."""

    def __init__(self, problem: Problem, goal: Goal | None, steps: int) -> None:
        self.problem = problem
        self.goal = goal
        self.steps = steps
        self.delta = torch.zeros_like(problem.x)
        self.leaves_early = problem.stop_at_flip

    def advance(self, probe: Probe, step: int) -> Tensor:
        """The next iterate after `delta`, where the model gave `probe`."""
        raise NotImplementedError

    def score(self, probe: Probe) -> Tensor:
        """How good `delta` is; the best iterate is returned."""
        return probe.margin

    def finished(self, probe: Probe, step: int) -> Tensor:
        """The series that need no more steps; asked only of a walk that `leaves_early`."""
        return probe.margin > 0


def descend(walk: Walk, share: tuple[float, float] = (0, 1)) -> tuple[Tensor, Tensor]:
    """Take the walk's steps; return each series' best perturbation and its score.

    `share` is the part of the whole attack that this walk is, for progress reports.
    """
    best, best_score = torch.zeros_like(walk.delta), walk.problem.per_series(-torch.inf)
    place = torch.arange(len(best), device=best.device)
    working = torch.ones_like(place, dtype=torch.bool)
    interval = 1 if best.is_cpu else _GPU_STEPS_PER_DROP
    for step in range(walk.steps + 1):
        is_last = step == walk.steps
        probe = walk.problem.probe(walk.delta, None if is_last else walk.goal)
        if step:
            score = walk.score(probe)
            better = working & (score > best_score[place])
            best[place] = torch.where(column(better), walk.delta, best[place])
            best_score[place] = torch.where(better, score, best_score[place])
        done = share[0] + (share[1] - share[0]) * step / walk.steps
        walk.problem.report(walk.problem, walk.delta, done)
        if is_last:
            break
        if step and walk.leaves_early:
            working = working & ~walk.finished(probe, step)
            if step % interval == 0 and not working.all():
                (rows,) = working.nonzero(as_tuple=True)
                if not len(rows):
                    break
                walk, probe = walk.take(rows), probe.take(rows)
                place, working = place[rows], working[rows]
        walk.delta = walk.advance(probe, step)
    return best, best_score


def anneal(first: float, last: float, step: int, steps: int) -> float:
    """Half a cosine from `first` at step 0 to `last` at the final step."""
    return last + (first - last) * (1 + math.cos(math.pi * step / max(1, steps - 1))) / 2
