"""The one series and model that all lessons share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

import tsadv_core as ts
from tsadv_core.attacks import Attack, AttackResult
from tsadv_core.progress import silent

from ..explorer.opening import amplitude, opening
from ..explorer.words import sentence
from ..figures import attack as figures
from ..figures.attack import Altered
from ..figures.base import Figure
from ..live.view import Tile, Values
from ..subject import Subject
from ..text import percent

A = TypeVar("A", bound=Attack)

TALL, SHORT = "clamp(14rem, 29vh, 26rem)", "clamp(12rem, 22vh, 20rem)"
_SERIES_SCORED = 100
_ABOUT = {"ECG200": "Each series is one heartbeat: class “1” is normal, and “-1” is not."}


@dataclass(frozen=True)
class Scene:
    """What a lesson shows for some values, and the Explorer's values for the same state."""

    headline: str
    tiles: Sequence[Tile]
    explorer: Values
    note: str = ""
    is_fooled: bool | None = None


class Stage:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.data = subject, subject.data
        self.amplitude = amplitude(self.data)
        self.series = self._example()
        self.x = self.data.x_test[self.series : self.series + 1]
        self.y = self.data.y_test[self.series : self.series + 1]
        self.original = self.x[0, 0]

    def _example(self) -> int:
        """A series that the model gets right and is sure of, though less so than of most.

        Under heavy noise a model settles on one class. A series of that class would wrongly
        suggest that more smoothing is always better, so it is the last choice.
        """
        x, y = self.data.x_test[:_SERIES_SCORED], self.data.y_test[:_SERIES_SCORED]
        scores, classes = ts.logits(self.subject.model, x).topk(2)
        noise = torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
        in_noise = ts.predict(self.subject.model, x + self.amplitude * noise).mode().values
        right = classes[:, 0] == y
        if not right.any():
            raise ts.InputError(f"The {self.subject.title} gets no series of this set right.")
        telling = right & (y != in_noise)
        (rows,) = (telling if telling.any() else right).nonzero(as_tuple=True)
        order = (scores[rows, 0] - scores[rows, 1]).argsort()
        return int(rows[order[len(order) // 3]])

    @property
    def description(self) -> str:
        return (
            f"Computed on test series {self.series} of {self.data.name}, with a classifier "
            f"({self.subject.title}) that gets {percent(self.subject.accuracy)} of the test series "
            f"right. {_ABOUT.get(self.data.name, '')}"
        ).strip()

    def named(self, label: Tensor) -> str:
        return f"“{self.data.class_names[int(label)]}”"

    def attack(self, method: Attack) -> AttackResult:
        return ts.attack(self.subject.model, self.x, self.y, method, reference=self.data)

    def fitted(self, method: A) -> A:
        """`method` with about the least budget that flips the series."""
        return cast(A, opening(self.subject, method, self.series, True, silent)[1])

    def outcome(self, result: AttackResult) -> str:
        return sentence(result, self.subject.title, self.data.class_names)

    def plots(self, result: AttackResult) -> dict[str, Figure]:
        """The Explorer's figures of one attack, by the Explorer's names."""
        altered = [Altered("altered", result.adversarial[0, 0], result.logits[0])]
        mask = None if result.mask is None else result.mask[0, 0]
        unit, names = self.data.value_unit, self.data.class_names
        return {
            "curves": figures.curves(self.original, altered, unit, mask, "shapelet"),
            "probabilities": figures.probabilities(result.clean_logits[0], altered, names),
            "perturbation": figures.perturbation(self.original, altered, unit, mask),
        }


def laid_out(plots: dict[str, Any]) -> list[Tile]:
    """A wide and a narrow tile above one or two short ones."""
    widths = (8, 4, 12) if len(plots) == 3 else (8, 4, 6, 6)
    return [
        Tile(name, plot, width, TALL if place < 2 else SHORT)
        for place, ((name, plot), width) in enumerate(zip(plots.items(), widths, strict=True))
    ]


def held_still(plot: Figure, x: tuple[float, float], y: tuple[float, float]) -> Figure:
    """Fixed axes and no zoom, for a figure in which a drag moves the data instead."""
    layout = plot["layout"] | {"dragmode": False, "hovermode": False}
    for axis, ends in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": layout[axis]["title"], "range": list(ends), "fixedrange": True}
    return plot | {"layout": layout}
