"""Counting the votes of noisy copies, and what a count proves."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from ..devices import batch_size, in_batches
from ..errors import InputError
from ..randomness import generator
from ..settings import Setting
from .certificate import ABSTAIN
from .smoothing import Smoothing

_BLOCK_VALUES = 2**18  # noise held at once, so that memory does not grow with the draws
_DENSE_BATCH_GAIN = 16  # a dense network has no time axis in its activations


class Ballot:
    """The running vote on one series `(C, T)`, by a model inside `evaluating`.

    Noise is drawn on the CPU, so that every device sees the same draws. `tick` is called with the
    number of draws so far after each batch.
    """

    def __init__(
        self,
        model: nn.Module,
        series: Tensor,
        method: Smoothing,
        seed: int,
        purpose: str,
        tick: Callable[[int], None] = lambda drawn: None,
    ) -> None:
        self._model, self._series, self._method, self._tick = model, series, method, tick
        self._stream = generator(series, seed, purpose)
        self.drawn = 0

    def scores(self, count: int) -> Iterator[Tensor]:
        """The logits of `count` fresh copies, batch by batch."""
        block = max(1, _BLOCK_VALUES // self._series.numel())
        size = copies_per_batch(self._model, self._series)
        for start in range(0, count, block):
            shape = (min(block, count - start), *self._series.shape)
            noisy = self._method.sample(shape, self._stream).to(self._series.device)
            noisy += self._series
            for scores in self._run(noisy, size):
                self.drawn += len(scores)
                self._tick(self.drawn)
                yield scores

    def count(self, draws: int) -> Tensor:
        """Votes per class among `draws` fresh copies. A copy with a NaN score votes for none."""
        votes = torch.zeros((), dtype=torch.long)
        for scores in self.scores(draws):
            best, winner = scores.max(1)
            cast = winner[:, None] == torch.arange(scores.shape[1], device=scores.device)
            votes = votes + (cast & ~best.isnan()[:, None]).sum(0)
        return votes.cpu()

    def _run(self, noisy: Tensor, size: int) -> Iterator[Tensor]:
        @torch.no_grad()
        def run(rows: slice) -> Tensor:
            return torch.as_tensor(self._model(noisy[rows]))

        return in_batches(run, len(noisy), size)


def copies_per_batch(model: nn.Module, series: Tensor) -> int:
    """How many noisy copies the model takes best at once."""
    size = batch_size(series.shape[-1], series.device)
    matrices = [weight for weight in model.parameters() if weight.ndim > 1]
    is_dense = bool(matrices) and matrices[0].shape[1:] == (series.shape[-2:].numel(),)
    return size * _DENSE_BATCH_GAIN if is_dense else size


def checked_alpha(alpha: float) -> float:
    """The chance of a wrong statement that the caller accepts."""
    value: float = Setting("alpha", float, 0.001, "", "α", None, None, (), False).checked(alpha)
    if not 0 < value <= 0.5:
        raise InputError(f"alpha must be above 0 and at most 0.5, not {value:g}.")
    return value


def lower_bound(votes: int, draws: int, alpha: float) -> float:
    """One-sided Clopper-Pearson bound: the true share is below it with probability ≤ `alpha`."""
    from scipy.special import betaincinv

    return float(betaincinv(votes, draws - votes + 1, alpha)) if votes else 0.0


def looks(first: int, draws: int) -> list[int]:
    """Draw counts at which a vote may stop. Each look must get its own share of alpha."""
    early = (first * 3**step for step in range(draws.bit_length()))
    return [count for count in early if 1.5 * count <= draws] + [draws]


def elect(ballot: Ballot, draws: int, alpha: float) -> int:
    """The class that wins the vote; wrong with probability ≤ `alpha`; -1 if it is too close.

    A two-sided binomial test of the winner against the runner-up (Cohen et al., PREDICT).
    """
    schedule = looks(32, draws)
    votes = torch.zeros((), dtype=torch.long)
    for look in schedule:
        votes = votes + ballot.count(look - ballot.drawn)
        first, second = votes.topk(2).values.tolist()
        if lower_bound(first, first + second, alpha / len(schedule) / 2) > 0.5:
            return int(votes.argmax())
    return ABSTAIN
