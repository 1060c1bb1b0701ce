"""Projected gradient descent (Madry et al., ICLR 2018) with a step that adapts to each series."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor

from .balls import BALLS, Ball
from .base import Confined, eps_setting, norm_setting, steps_setting
from .descent import Walk, anneal, descend
from .problem import Probe, Problem


@dataclass(frozen=True)
class PGD(Confined):
    title: ClassVar[str] = "PGD"
    description: ClassVar[str] = "The standard strong attack within an L∞ or L2 budget."

    eps: float = eps_setting(0.1)
    norm: Literal["linf", "l2"] = norm_setting("linf")
    steps: int = steps_setting(20)

    def propose(self, problem: Problem) -> Tensor:
        return descend(Ascent(problem, BALLS[self.norm](problem), self.eps, self.steps))[0]


class Ascent(Walk):
    def __init__(self, problem: Problem, ball: Ball, radius: float, steps: int) -> None:
        super().__init__(problem, problem.goal(), steps)
        self.ball = ball
        self.radius = problem.per_series(radius)

    def advance(self, probe: Probe, step: int) -> Tensor:
        move = anneal(1.0, 0.05, step, self.steps) * self.ball.stride(probe.direction, self.radius)
        return self.ball.project(self.delta + move, self.radius)
