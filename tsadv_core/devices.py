"""Choosing a device, and cutting work into batches that suit it."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import torch

from .errors import InputError

T = TypeVar("T")
Device = torch.device | str

# Time steps per batch. A CPU is fastest while the activations stay in its cache.
_CPU_BATCH_STEPS = 3_072
_GPU_BATCH_STEPS = 1_000_000


def available_devices() -> list[str]:
    """The kinds of device that this machine has, fastest first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, is_present in present.items() if is_present] + ["cpu"]


def resolve_device(device: Device = "auto") -> torch.device:
    """Turn "auto", "cuda", "cuda:1", "mps" or "cpu" into a device that exists."""
    available = available_devices()
    name = available[0] if device == "auto" else str(device)
    known = available + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in [*known, "mps:0" if "mps" in available else "cpu"]:
        raise InputError(f"Device {name!r} is not available; choose auto, {', '.join(known)}.")
    # An allocation fills in the index, so that devices compare equal to those of tensors.
    return torch.empty(0, device=name).device


def batch_size(length: int, device: torch.device) -> int:
    """How many series of this length a convolutional network takes best at once."""
    return max(1, (_CPU_BATCH_STEPS if device.type == "cpu" else _GPU_BATCH_STEPS) // length)


def in_batches(work: Callable[[slice], T], count: int, size: int) -> Iterator[T]:
    """Run `work` on consecutive slices of `count` items, halving them when memory runs out."""
    start = 0
    while start < count:
        rows = slice(start, min(start + size, count))
        try:
            result = work(rows)
        except torch.OutOfMemoryError:
            if rows.stop - start == 1:
                raise
            size = (rows.stop - start) // 2
            continue
        start = rows.stop
        yield result
