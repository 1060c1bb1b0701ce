"""The Euclidean projection onto {Σ|cumsum(δ)| ≤ radius} ∩ {|δ| ≤ linf}, by ADMM on the flow."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..metrics import norm
from .batch import TINY, PerSeries, column, shrink

_RELAXATION = 1.7


class FlowProjection(PerSeries):
    def __init__(self, x: Tensor, weight: Tensor | None = None) -> None:
        self.length = x.shape[-1]
        self.circle = _fft_size(self.length + 1)
        self.weight = self._padded(torch.ones_like(x[:, :1]) if weight is None else weight)
        self.real = self._padded(torch.ones_like(x[:, :1]))
        free = (self.weight > 0) | (self.real == 0)
        self.open = self.real * (free & free.roll(-1, -1))
        self.flow = self._padded(torch.zeros_like(x))
        self.change = torch.zeros_like(self.flow)

    def _padded(self, values: Tensor) -> Tensor:
        return pad(values, (0, self.circle - self.length))

    def __call__(self, point: Tensor, radius: Tensor, linf: Tensor, iterations: int) -> Tensor:
        scale = column(radius).clamp_min(TINY)
        rho1, rho2 = 1.0, 1.0
        pull = self.real / (1 + rho2)
        goal = self._padded(point / scale)
        high = torch.where(self.real > 0, self.weight * column(linf) / scale, torch.inf)
        low = -high
        angle = torch.arange(self.circle // 2 + 1, device=point.device) * math.pi / self.circle
        solve = 1 / (rho1 / rho2 + 4 * angle.sin().square())
        ranks = torch.arange(1, self.flow[0].numel() + 1, device=point.device)
        for _ in range(iterations):
            flow = _onto_l1_ball(self.flow * self.open, ranks)
            change = self.change.lerp(goal, pull).clamp(low, high)
            mirrored = self.change.lerp(change, 2)
            source = (mirrored - mirrored.roll(-1, -1)).add(
                self.flow.lerp(flow, 2), alpha=rho1 / rho2
            )
            joint = torch.fft.irfft(torch.fft.rfft(source) * solve, self.circle)
            self.flow = self.flow.add(joint - flow, alpha=_RELAXATION)
            self.change = self.change.add(joint - joint.roll(1, -1) - change, alpha=_RELAXATION)
        flow = _onto_l1_ball(self.flow * self.open, ranks)
        delta = (flow - flow.roll(1, -1))[..., : self.length] * scale
        return shrink(delta, norm(delta, "linf"), linf)


def _onto_l1_ball(values: Tensor, ranks: Tensor) -> Tensor:
    totals = values.abs().flatten(1).sort(descending=True).values.cumsum(1)
    threshold = column(((totals - 1) / ranks).amax(1).clamp_min(0))
    return values - values.clamp(-threshold, threshold)


def _fft_size(least: int) -> int:
    """The next size with no prime factor over 5."""
    return min(odd << max(0, math.ceil(math.log2(least / odd))) for odd in (1, 3, 5, 9, 15, 25, 27))
