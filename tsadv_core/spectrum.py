"""The orthonormal DCT-II along time, and filters made from it. All are differentiable."""

import math
from functools import lru_cache

import torch
from torch import Tensor


def dct(x: Tensor) -> Tensor:
    """Coefficients of the last axis, equal to `scipy.fft.dct(x, norm="ortho")`."""
    length = x.shape[-1]
    spectrum = torch.fft.rfft(x, n=2 * length)[..., :length]
    return torch.real(spectrum * _phases(length, x.dtype, x.device).conj())


def idct(coefficients: Tensor) -> Tensor:
    """The inverse of `dct`."""
    length = coefficients.shape[-1]
    spectrum = coefficients * _phases(length, coefficients.dtype, coefficients.device)
    return torch.real(torch.fft.ifft(spectrum, n=2 * length, norm="forward")[..., :length])


def band_pass(x: Tensor, low: int, high: int | None = None) -> Tensor:
    """Keep the DCT coefficients `low <= k < high`: an orthogonal projection."""
    keep = torch.zeros(x.shape[-1], dtype=x.dtype, device=x.device)
    keep[low:high] = 1
    return idct(dct(x) * keep)


@lru_cache(maxsize=32)
def _phases(length: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The half-sample shift and the scale that turn a zero-padded FFT into the DCT."""
    with torch.inference_mode(False):  # the cached tensor must stay usable in autograd
        scale = torch.full((length,), math.sqrt(2 / length), dtype=torch.float64)
        scale[0] = math.sqrt(1 / length)
        angle = torch.arange(length, dtype=torch.float64) * math.pi / (2 * length)
        return torch.polar(scale.to(dtype), angle.to(dtype)).to(device)
