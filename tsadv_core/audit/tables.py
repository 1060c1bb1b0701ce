"""The audit's findings as rows of plain values."""

import math
from collections.abc import Iterator, Mapping, Sequence

from torch import Tensor

from ..certify import Certificate
from ..metrics import NORMS
from .bench import Bench, Trial
from .rates import Row, rate
from .records import attack_facts

WORST_CASE = "Worst case"


def attack_rows(
    bench: Bench, trials: Sequence[Trial], ladders: Mapping[str, Sequence[float]]
) -> Iterator[Row]:
    """Per norm, each attack and the worst case: success at each budget, and the flips' size."""
    total = len(bench.targets)

    def outcome(name: str, needed: Tensor, sizes: dict[str, float]) -> Row:
        success = [{"budget": b} | rate(int((needed <= b).sum()), total) for b in ladders[name]]
        return {
            "success": success,
            "flipped": int(needed.isfinite().sum()),
            "mean_over_successes": sizes or None,
            "easiest_series": int(bench.indices[needed.argmin()]),
        }

    for name, worst in bench.worst.items():
        titles = set()
        for trial in (trial for trial in trials if trial.method.norm == name):
            method, facts = trial.method, attack_facts(trial.method)
            facts["settings"].pop(method.budget_field, None)
            changes = [f"{k} {v}" for k, v in method.changes().items() if k in facts["settings"]]
            title = method.title + (f" ({', '.join(changes)})" if method.title in titles else "")
            titles.add(title)
            yield {"norm": name, "title": title} | facts | outcome(name, trial.needed, trial.sizes)
        sizes = bench.mean_sizes(worst.adversarial, worst.distance.isfinite())
        head = {"norm": name, "title": WORST_CASE, "attack": None, "settings": None}
        yield head | outcome(name, worst.distance, sizes)


def class_rows(bench: Bench, budgets: Mapping[str, float]) -> Iterator[Row]:
    """Per norm and class, the worst case at that norm's budget."""
    for name, worst in bench.worst.items():
        for index, label in enumerate(bench.data.class_names):
            members = bench.y == index
            found = worst.distance[members & bench.correct]
            yield {
                "norm": name,
                "class": label,
                "series": int(members.sum()),
                "median": finite(float(found.median())) if len(found) else None,
                "budget": budgets[name],
            } | rate(int((found <= budgets[name]).sum()), len(found))


def series_rows(bench: Bench, certificate: Certificate | None) -> list[Row]:
    """Per series, its smallest flip in each norm and the index of the source that found it."""
    columns = {
        "series": bench.indices.tolist(),
        "label": [bench.data.class_names[index] for index in bench.y.tolist()],
        "correct": bench.correct.tolist(),
    }
    for name in NORMS:
        columns[name] = [finite(value) for value in bench.worst[name].distance.tolist()]
        columns[f"{name}_source"] = [
            None if index < 0 else index for index in bench.worst[name].source.tolist()
        ]
    if certificate:
        columns["certified_radius"] = certificate.correct_radius(bench.y).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def source_rows(bench: Bench) -> Iterator[Row]:
    for source in bench.sources:
        facts = attack_facts(source.method) if source.method else {"attack": None, "settings": None}
        yield {"title": source.title} | facts


def certificate_facts(bench: Bench, certificate: Certificate) -> Row:
    radius = certificate.correct_radius(bench.y)
    correct, top = certificate.correct(bench.y), float(radius.max())
    radii = sorted({float(f"{share * top:.2g}") for share in (0, 0.25, 0.5, 0.75)})
    return {
        "norm": certificate.norm,
        "covers": certificate.covers,
        "confidence": certificate.confidence,
        "note": certificate.note,
        "abstained": int((certificate.prediction < 0).sum()),
        "mean_radius": float(radius.mean()),
        "accuracy": [
            {"radius": at} | rate(int((correct & (radius >= at)).sum()), len(radius))
            for at in radii
        ],
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
