"""The model as attacks see it: logits and gradients, in batches that suit the device."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..devices import batch_size, in_batches
from ..errors import InputError
from .goal import Goal

# What a batch may keep for its backward pass. A CPU is fastest while that stays in its cache.
_KEPT_BYTES = {"cpu": 12 << 20, "mps": 1 << 30, "cuda": 4 << 30}


class Oracle:
    """Runs a model that is inside `evaluating`, and counts the gradients taken."""

    def __init__(self, model: nn.Module, x: Tensor) -> None:
        self.model = model
        self.decide: Callable[[Tensor], Tensor] | None = getattr(model, "decide", None)
        self.gradients = 0
        self._batch = batch_size(x.shape[-1], x.device)
        self._is_sized = len(x) == 1

    def logits(self, x: Tensor) -> Tensor:
        with torch.no_grad():
            parts = in_batches(lambda rows: self.model(x[rows]), len(x), self._batch)
            return _finite(torch.cat(list(parts)))

    def logits_and_gradient(self, x: Tensor, goal: Goal) -> tuple[Tensor, Tensor]:
        def run(rows: slice) -> tuple[Tensor, Tensor]:
            with torch.enable_grad():
                series = x[rows].detach().requires_grad_()
                scores = self.model(series) if self._is_sized else self._sizing_forward(series)
            logits, gradient = _finite(scores.detach()), None
            if scores.requires_grad:
                slope = goal.slope(logits, rows)
                (gradient,) = torch.autograd.grad(scores, series, slope, allow_unused=True)
            if gradient is None:
                raise InputError(
                    "The model gives no gradient with respect to the series. "
                    "The square attack needs none."
                )
            return logits, gradient

        logits, gradients = zip(*in_batches(run, len(x), self._batch), strict=True)
        self.gradients += len(x)
        return torch.cat(logits), torch.cat(gradients)

    def _sizing_forward(self, series: Tensor) -> Tensor:
        """Run the model, and size later batches by the activations that it keeps."""
        kept: dict[int, int] = {}

        def note(tensor: Tensor) -> Tensor:
            if tensor.requires_grad and tensor.shape[:1] == series.shape[:1]:
                kept[tensor.data_ptr()] = tensor.nbytes
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            scores: Tensor = self.model(series)
        per_series = (series.nbytes + sum(kept.values())) / len(series)
        self._batch = max(1, int(_KEPT_BYTES[series.device.type] / per_series))
        self._is_sized = True
        return scores


def _finite(logits: Tensor) -> Tensor:
    """Log-probabilities may be −∞. NaN stays, so that it never counts as a flip."""
    return logits.float().clamp(-1e30, 1e30)
