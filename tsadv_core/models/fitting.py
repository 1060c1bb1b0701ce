"""The gradient descent that trains every network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn
from torch.optim.adamw import adamw

from ..progress import Progress
from .recipe import Defence, Recipe

_WARM_UP = 0.25


@dataclass(frozen=True)
class Training:
    """All that a network learns from, on one device. Test data is not in it."""

    x: Tensor
    y: Tensor
    recipe: Recipe
    defence: Defence
    front: nn.Module
    generator: Generator


def descend(network: nn.Module, training: Training, progress: Progress) -> None:
    """Train `network` in place, behind the defence's front."""
    model = nn.Sequential(training.front, network).train()
    recipe = training.recipe
    optimiser = AdamW(model, recipe.weight_decay)
    steps = recipe.steps_for(len(training.x))
    for step, rows in zip(range(steps), _batches(training), strict=False):
        progress(step / steps, f"Training, step {step + 1} of {steps}")
        loss = training.defence.loss(model, training.x[rows], training.y[rows], training.generator)
        optimiser.step(loss, recipe.learning_rate * _one_cycle((step + 0.5) / steps))
    # Later members of an ensemble must not move the front that this one has learnt behind.
    training.front.requires_grad_(False)


def _one_cycle(done: float) -> float:
    if done < _WARM_UP:
        return done / _WARM_UP
    return (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2


def _batches(training: Training) -> Iterator[Tensor]:
    """Full batches without end: a short last one would upset batch normalisation."""
    count, generator = len(training.x), training.generator
    size = min(training.recipe.batch, count)
    while True:
        order = torch.randperm(count, generator=generator, device=generator.device)
        yield from order[: count - count % size].view(-1, size)


class AdamW:
    """torch's AdamW in its functional form; the class spends seconds importing the compiler."""

    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        self.weights: list[Tensor] = [w for w in model.parameters() if w.requires_grad]
        self.means = [torch.zeros_like(weight) for weight in self.weights]
        self.squares = [torch.zeros_like(weight) for weight in self.weights]
        self.counts = [weight.new_zeros(()) for weight in self.weights]
        self.weight_decay = weight_decay

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        with torch.no_grad():
            adamw(
                self.weights,
                # The fused kernel reads memory in order, whatever the strides.
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
