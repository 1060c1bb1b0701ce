"""How stimuli look: one scale for all, ECG paper where that is honest, and obvious alterations."""

import torch
from torch import Tensor

from ..data import Calibration
from .protocol import Protocol

# What fits a screen with some scrolling: 750 mm by 200 mm.
_PAPER_SECONDS, _PAPER_MILLIVOLTS = 30, 20


def shared_scale(originals: Tensor, altered: Tensor, calibration: Calibration | None) -> Tensor:
    """Low and high `(channels, 2)` of all panels, so that none has a range of its own.

    Alterations may widen it by a quarter each way and are cut off beyond. Otherwise the largest
    would flatten every trace, and make the small ones harder to see than they are.
    """
    low, high = originals.amin((0, 2)).double(), originals.amax((0, 2)).double()
    reach = (high - low) / 4
    low, high = (
        altered.amin((0, 2)).double().clamp(low - reach, low),
        altered.amax((0, 2)).double().clamp(high, high + reach),
    )
    room = torch.where(high > low, 0.03 * (high - low), 1.0)
    low, high = low - room, high + room
    if calibration and calibration.unit == "mV":  # whole large squares, and room for the pulse
        low, high = (2 * low).floor() / 2, (2 * high).ceil() / 2
        high = torch.maximum(high, low + 2)
    return torch.stack([low, high], 1)


def fits_paper(calibration: Calibration | None, length: int, scale: Tensor) -> bool:
    """Paper has a fixed speed and gain, so it needs values in mV at a known rate."""
    return bool(
        calibration
        and calibration.unit == "mV"
        and length / calibration.rate_hz <= _PAPER_SECONDS
        and scale.diff().max() <= _PAPER_MILLIVOLTS
    )


def obviously_altered(
    spare: Tensor, scale: Tensor, protocol: Protocol, generator: torch.Generator
) -> Tensor:
    """Practice beats, then catch beats, each with a burst of square waves over a third of it.

    Through practice the burst fades, so that readers learn that a change can be faint.
    """
    count, _, length = spare.shape
    low, high = scale.T.float()[..., None]
    strength = torch.ones(count)
    strength[: protocol.practice] = torch.logspace(0, -1, protocol.practice)
    width, time = max(2, length // 3), torch.arange(length)
    start = torch.randint(length - width + 1, (count, 1), generator=generator)
    wave = 1 - 2 * (time // max(1, width // 16) % 2)
    burst = strength[:, None] * wave * ((start <= time) & (time < start + width))
    altered = spare + 0.25 * (high - low) * burst[:, None]
    if protocol.task == "same-reading":
        # An artefact need not change a reading; a trace that is also upside down must.
        middle = (spare.amax(-1, keepdim=True) + spare.amin(-1, keepdim=True)) / 2
        altered = torch.where(strength[:, None, None] == 1, 2 * middle - altered, altered)
    return torch.clamp(altered, low, high)
