"""Progress reports of long calls, which are also their cancellation points."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and a few words. It may raise `Cancelled`."""


def silent(fraction: float, message: str) -> None:
    """The default: report nothing."""


def part(progress: Progress, index: float, count: float, size: float = 1) -> Progress:
    """Report one stage, covering `size` of `count` units from `index` on, as part of the whole."""
    return lambda fraction, message: progress((index + fraction * size) / count, message)
