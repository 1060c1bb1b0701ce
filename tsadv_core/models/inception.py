"""InceptionTime (Ismail Fawaz et al., 2020): one network, and the ensemble of five."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..progress import Progress, part
from .fitting import Training
from .layers import MeanOverTime, NormedConv, Residual, SameConv
from .network import Network, Stack
from .recipe import Shape

_FILTERS, _SIZES, _MEMBERS = 32, (40, 20, 10), 5
_WIDTH = 4 * _FILTERS


class InceptionModule(nn.Module):
    """Three long convolutions behind a bottleneck, beside a max-pool branch."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.bottleneck = SameConv(inputs, _FILTERS, 1) if inputs > 1 else nn.Identity()
        narrow = _FILTERS if inputs > 1 else 1
        self.branches = nn.ModuleList(SameConv(narrow, _FILTERS, size) for size in _SIZES)
        self.pooled = SameConv(inputs, _FILTERS, 1)
        self.norm = nn.BatchNorm1d(_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.bottleneck(x)
        pooled = self.pooled(functional.max_pool1d(x, 3, stride=1, padding=1))
        branches = [branch(narrow) for branch in self.branches]
        return torch.relu(self.norm(torch.cat([*branches, pooled], 1)))


class Inception(Stack):
    name = "inception"
    title = "Inception (one network)"
    help = "One of InceptionTime's five networks: nearly as accurate, at a fifth of the cost."

    def __init__(self, shape: Shape) -> None:
        blocks = [
            Residual(
                nn.Sequential(*map(InceptionModule, (inputs, _WIDTH, _WIDTH))),
                NormedConv(inputs, _WIDTH, 1),
            )
            for inputs in (shape.channels, _WIDTH)
        ]
        super().__init__(shape, *blocks, MeanOverTime(), nn.Linear(_WIDTH, shape.classes))


class InceptionTime(Network):
    name = "inceptiontime"
    title = "InceptionTime"
    help = "Five Inception networks whose probabilities are averaged. Accurate, and the slowest."

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.members = nn.ModuleList(Inception(shape) for _ in range(_MEMBERS))

    def forward(self, x: Tensor) -> Tensor:
        """The logarithm of the mean probability, which does not underflow."""
        votes = torch.stack([member(x) for member in self.members]).log_softmax(-1)
        return votes.logsumexp(0) - math.log(_MEMBERS)

    def fit(self, training: Training, progress: Progress) -> None:
        for index, member in enumerate(self.members):
            assert isinstance(member, Inception)
            member.fit(training, part(progress, index, _MEMBERS))
