"""One reader's trials: which beat under which condition, in what order, on which side."""

from typing import NamedTuple

import numpy as np

from .intervals import Array
from .protocol import Protocol


class Trial(NamedTuple):
    """`beat` indexes the test beats or, with no `condition`, the practice and catch beats."""

    kind: str
    condition: int | None
    beat: int
    side: int
    """Where the altered trace goes: 0 first, 1 second."""
    altered: bool
    """False where only the original is shown."""


def beats_of(reader: int, conditions: int, trials: int) -> Array:
    """Beats `(conditions, trials)` of a reader, each once: a trace seen twice is the original.

    Blocks of beats rotate through the conditions as in a Latin square. The square turns every
    second reader, so that even a small study has readers whose agreement can be checked.
    """
    return np.roll(np.arange(conditions * trials).reshape(conditions, trials), reader // 2, axis=0)


def schedule(protocol: Protocol, conditions: int, reader: int, seed: int) -> list[Trial]:
    """Practice first; then the conditions shuffled together, with catch trials spread through."""
    rng = np.random.default_rng([seed, reader])

    def halves(count: int) -> list[int]:
        """As many zeros as ones, shuffled; an odd one out is left to chance."""
        return [int(bit) for bit in rng.permutation((np.arange(count) + rng.integers(2)) % 2)]

    def block(kind: str, condition: int | None, beats: Array, mixed: bool) -> list[Trial]:
        count = len(beats)
        versions = halves(count) if mixed else [1] * count
        rows = zip(beats.tolist(), halves(count), versions, strict=True)
        return [Trial(kind, condition, beat, side, bool(shown)) for beat, side, shown in rows]

    single = protocol.task == "single-trace"
    kind = "staircase" if protocol.task == "threshold" else "test"
    tests = [
        trial
        for condition, beats in enumerate(beats_of(reader, conditions, protocol.trials))
        for trial in block(kind, condition, beats, single)
    ]
    trials = block("practice", None, np.arange(protocol.practice), single)
    # Half of the same-reading catch pairs are identical, so that neither answer always passes.
    spare = protocol.practice + rng.permutation(protocol.catches(conditions))
    catches = block("catch", None, spare, protocol.task == "same-reading")
    stretches = np.array_split(rng.permutation(len(tests)), len(catches))
    for catch, stretch in zip(catches, stretches, strict=True):
        mixed = [tests[index] for index in stretch]
        mixed.insert(int(rng.integers(len(mixed) + 1)), catch)
        trials += mixed
    return trials
