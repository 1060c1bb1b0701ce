"""Content hashes, and random streams that depend on a seed and a series alone."""

import hashlib

import torch
from torch import Tensor


def fingerprint(*parts: Tensor | str | float) -> str:
    """SHA-256 of tensors (shape and values) and plain values."""
    digest = hashlib.sha256()
    for item in parts:
        if isinstance(item, Tensor):
            digest.update(f"{item.dtype}{tuple(item.shape)}".encode())
            digest.update(item.detach().cpu().contiguous().numpy().tobytes())
        else:
            digest.update(f"{item!r};".encode())
    return digest.hexdigest()


def generator(*parts: Tensor | str | float, device: torch.device | str = "cpu") -> torch.Generator:
    """A private generator seeded by `parts`; the global one is never touched."""
    return torch.Generator(device).manual_seed(int(fingerprint(*parts)[:15], 16))


def series_generators(
    x: Tensor, seed: int, purpose: str, device: torch.device | str = "cpu"
) -> list[torch.Generator]:
    """One stream per series, so that a result does not depend on the rest of the batch."""
    return [generator(series, seed, purpose, device=device) for series in x.cpu()]
