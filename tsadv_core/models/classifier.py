"""The trained model that users hold."""

import torch
from torch import Tensor, nn

from ..errors import InputError
from .card import Card
from .network import NETWORKS
from .recipe import Defence


class Plain(nn.Module):
    """A model in the form that is trained and stored: the defence's front, then the network."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.front = (card.defence or Defence()).front(card.shape)
        self.network = NETWORKS[card.architecture](card.shape)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.network(self.front(x))
        return logits


def restore(card: Card, weights: dict[str, Tensor]) -> Plain:
    """The trained plain form, in eval mode."""
    # On the meta device nothing is allocated, and nothing is drawn from the global generator.
    with torch.device("meta"):
        model = Plain(card)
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
        plain = restore(card, weights)
        self.front, self.network = plain.front, plain.network.frozen()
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
