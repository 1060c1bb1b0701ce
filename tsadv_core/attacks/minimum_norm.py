"""The smallest perturbation that flips each series, in any norm, region and band."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..settings import setting
from .balls import BALLS, Ball
from .base import Confined, Norm, norm_setting, steps_setting
from .batch import TINY, column, dot
from .descent import Walk, anneal, descend
from .goal import Goal
from .problem import Probe, Problem


@dataclass(frozen=True)
class MinimumNorm(Confined):
    title: ClassVar[str] = "Minimum norm"
    description: ClassVar[str] = "Searches for the smallest change that flips each series."
    budget_field: ClassVar[str | None] = None

    norm: Norm = norm_setting("l2")
    steps: int = steps_setting(100)
    linf: float | None = setting(
        None, "The largest change of one sample, if any.", low=0, high=1e12, symbol="L∞"
    )

    def bounds(self) -> dict[str, float]:
        return {"linf": self.linf} if self.norm == "wasserstein" and self.linf is not None else {}

    def unused(self) -> set[str]:
        return super().unused() | (set() if self.norm == "wasserstein" else {"linf"})

    def propose(self, problem: Problem) -> Tensor:
        ball = BALLS[self.norm](problem, self.bounds().get("linf"))
        return descend(_BoundaryWalk(problem, problem.goal(hard=True), ball, self.steps))[0]


class _BoundaryWalk(Walk):
    def __init__(self, problem: Problem, goal: Goal, ball: Ball, steps: int) -> None:
        super().__init__(problem, goal, steps)
        self.ball, self.leaves_early = ball, False
        self.radius = (
            1e-3 * ball.size(problem.x).clamp_min(1e-3)
            if ball.name != "wasserstein"
            else problem.per_series(0.01)
        )
        self.aim = 0.01 * -goal.value(problem.clean_logits) + 3 * problem.clearance

    def advance(self, probe: Probe, step: int) -> Tensor:
        self.gradient = probe.direction
        self.need = (self.aim - probe.margin) / probe.steepness + dot(self.gradient, self.delta)
        self.limits = (0.5, 2.0 if step else 100.0)
        delta = self.delta + anneal(1.0, 0.02, step, self.steps) * self.ball.stride(
            self.gradient, self.radius
        )
        point = self.ball.project(delta, self.radius)
        scale = (self.need / dot(self.gradient, point).clamp_min(TINY)).clamp(*self.limits)
        self.radius = (self.radius * scale).clamp_max(1e6)
        return self.ball.pulled_in(point * column(scale), self.radius)

    def score(self, probe: Probe) -> Tensor:
        return torch.where(probe.margin > 0, -self.ball.size(self.delta), -torch.inf)
