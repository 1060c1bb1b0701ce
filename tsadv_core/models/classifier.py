"""The trained model that users hold."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from ..errors import InputError
from .card import Card
from .network import NETWORKS
from .recipe import Defence


def assemble(card: Card) -> nn.Sequential:
    """The untrained plain form: the defence's `front`, then the `network`."""
    front = (card.defence or Defence()).front(card.shape)
    return nn.Sequential(OrderedDict(front=front, network=NETWORKS[card.architecture](card.shape)))


def restore(card: Card, weights: dict[str, Tensor]) -> nn.Sequential:
    """The trained plain form, in eval mode."""
    # On the meta device nothing is allocated, and nothing is drawn from the global generator.
    with torch.device("meta"):
        model = assemble(card)
    expected = model.state_dict()
    if _layout(expected) != _layout(weights):
        raise ValueError("its weights and card differ")
    model.load_state_dict({name: weights[name].clone() for name in expected}, assign=True)
    return model.eval().requires_grad_(False)


def _layout(weights: dict[str, Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (weight.shape, weight.dtype) for name, weight in weights.items()}


class Classifier(nn.Module):
    """A frozen model: series `(N, C, T)` in, logits `(N, classes)` out. `card` describes it."""

    def __init__(self, card: Card, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.card = card
        self.weights = weights
        self.front, network = restore(card, weights)
        self.network: nn.Module = network.frozen()
        self.eval().requires_grad_(False)

    def plain(self) -> nn.Module:
        """A new copy on the CPU, in ordinary torch layers, to inspect or to train further."""
        return restore(self.card, self.weights)

    def forward(self, x: Tensor) -> Tensor:
        shape = self.card.shape
        if x.shape[1:] != (shape.channels, shape.length):
            raise InputError(
                f"This model takes series of shape (N, {shape.channels}, {shape.length}); "
                f"got {tuple(x.shape)}."
            )
        logits: Tensor = self.network(self.front(x))
        return logits
