"""The sets that attacks search: a norm's ball within a family."""

import torch
from torch import Tensor

from ..metrics import norm
from . import transport
from .batch import TINY, PerSeries, column, shrink, unit
from .family import Family
from .problem import Problem


class Ball(PerSeries):
    """The radius is given with each call, one per series."""

    name: str
    band_rounds = 4

    def __init__(self, problem: Problem, linf: float | None = None) -> None:
        self.family: Family = problem.family
        self.linf = linf
        self._off_band = torch.zeros_like(problem.x)

    def stride(self, gradient: Tensor, radius: Tensor) -> Tensor:
        """A move up the gradient that is about as long as the ball is wide."""
        raise NotImplementedError

    def nearest(self, delta: Tensor, radius: Tensor) -> Tensor:
        """The projection onto the ball and the region, whatever the band."""
        raise NotImplementedError

    def size(self, delta: Tensor) -> Tensor:
        return norm(delta, self.name)

    def project(self, delta: Tensor, radius: Tensor) -> Tensor:
        """An allowed point near `delta`. The band and the bounds hold exactly."""
        if self.family.band is None:
            return self.nearest(delta, radius)
        # Dykstra's method, carried on from call to call: clipping brings the other band back.
        inside = delta = self.family.filtered(delta)
        for _ in range(self.band_rounds):
            point = self.nearest(delta - self._off_band, radius)
            inside = self.family.filtered(point)
            self._off_band = self._off_band + point - inside
        return self.pulled_in(inside, radius)

    def pulled_in(self, delta: Tensor, radius: Tensor) -> Tensor:
        """`delta` scaled down until the bounds hold."""
        if self.linf is not None:
            delta = shrink(delta, norm(delta, "linf"), self.linf)
        return shrink(delta, self.size(delta), radius)


class L2Ball(Ball):
    """Moves stay in the family, and scaling keeps them there."""

    name = "l2"

    def stride(self, gradient: Tensor, radius: Tensor) -> Tensor:
        family = self.family
        return column(radius) * unit(family.filtered(family.weighted(family.filtered(gradient))))

    def project(self, delta: Tensor, radius: Tensor) -> Tensor:
        return self.pulled_in(delta, radius)


class LinfBall(Ball):
    name = "linf"

    def stride(self, gradient: Tensor, radius: Tensor) -> Tensor:
        return column(radius) * self.family.weighted(self.family.filtered(gradient).sign())

    def nearest(self, delta: Tensor, radius: Tensor) -> Tensor:
        limit = self.family.weighted(column(radius))
        return delta.clamp(-limit, limit)


class WassersteinBall(Ball):
    """The Wasserstein ball, cut by the L∞ bound if there is one."""

    name = "wasserstein"
    band_rounds = 1

    def stride(self, gradient: Tensor, radius: Tensor) -> Tensor:
        gradient = self.family.weighted(self.family.filtered(gradient))
        steepest = norm(gradient.diff(append=torch.zeros_like(gradient[..., :1])), "linf")
        return gradient * column(self._height(radius) / steepest.clamp_min(TINY))

    def nearest(self, delta: Tensor, radius: Tensor) -> Tensor:
        limit = self.family.weighted(column(self._height(radius)))
        return transport.project(delta, radius, limit, tolerance=3e-3)

    def _height(self, radius: Tensor) -> Tensor:
        """No sample can change by more than the radius."""
        return radius if self.linf is None else radius.clamp_max(self.linf)


BALLS: dict[str, type[Ball]] = {ball.name: ball for ball in (L2Ball, LinfBall, WassersteinBall)}
