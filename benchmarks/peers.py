"""tsadv's attacks beside Foolbox and ART: the same model, series, budget and threads, timed at
equal or better quality. The peers get frozen weights, wide bounds and our batch sizes.

Lengths 96 and 1,024 are ECG200 and Phoneme. Length 10,000 is ECG200 resampled; models there, and
InceptionTime at 1,024, are trained for a few steps only and attacked at their own predictions.
"""

import argparse
import statistics
from dataclasses import replace
from functools import cache

import torch

import tsadv_core as ts
from benchmarks import peer_races
from benchmarks.attack_cases import Case
from benchmarks.common import print_table

ROWS = {
    "flip": 'PGD with stop="flip" against 40 steps of the faster peer',
    "budget": 'PGD with stop="budget", 40 steps each',
    "minimum": "Minimum norm, to within 1% of the median of DDN or FMN after 100 steps",
    "cw": "C&W, to within 1% of the median of Foolbox's 5 × 100 steps",
    "projection": "Wasserstein projection against the paper's descent, to 0.1% over the radius",
}
PGD, SEARCHES = ("flip", "budget"), ("flip", "budget", "minimum", "cw")
# Model, length, series, and the rows that are run without --full.
CASES = [
    ("mlp", 96, 1, SEARCHES),
    ("mlp", 96, 100, (*SEARCHES, "projection")),
    ("fcn", 96, 1, (*SEARCHES, "projection")),
    ("fcn", 96, 100, (*PGD, "minimum")),
    ("inceptiontime", 96, 1, (*PGD, "minimum")),
    ("inceptiontime", 96, 10, PGD),
    ("minirocket", 96, 1, SEARCHES),
    ("minirocket", 96, 20, (*PGD, "minimum")),
    ("mlp", 1024, 1, (*SEARCHES, "projection")),
    ("mlp", 1024, 50, (*SEARCHES, "projection")),
    ("fcn", 1024, 1, (*PGD, "minimum")),
    ("fcn", 1024, 10, ()),
    ("inceptiontime", 1024, 1, PGD),
    ("minirocket", 1024, 1, (*PGD, "minimum")),
    ("minirocket", 1024, 10, ()),
    ("mlp", 10_000, 1, (*SEARCHES, "projection")),
    ("mlp", 10_000, 20, (*PGD, "minimum")),
    ("fcn", 10_000, 1, PGD),
    ("inceptiontime", 10_000, 1, ()),
    ("minirocket", 10_000, 1, PGD),
]


@cache
def race(architecture, length, count):
    data = ts.load_dataset("Phoneme" if length == 1024 else "ECG200")
    if length == 96 or (length == 1024 and architecture != "inceptiontime"):
        model = ts.train(data, architecture, device="cpu")
    else:
        x_train, x_test = (
            torch.nn.functional.interpolate(x[:count], length, mode="linear")
            for x, count in ((data.x_train, 16), (data.x_test, 20))
        )
        data = replace(data, x_train=x_train, y_train=data.y_train[:16])
        data = replace(data, x_test=x_test[:2], y_test=data.y_test[:2])
        model = ts.train(data, architecture, recipe=ts.Recipe(steps=12, batch=2), device="cpu")
        data = replace(data, x_test=x_test[:count], y_test=ts.predict(model, x_test[:count]))
    return peer_races.Race(Case.of(data, model, count))


def table(name, cases):
    """Each case's rows, then the geometric mean and the least of each speed-up."""
    rows = []
    for case in cases:
        racing = race(*case)
        size = f"{len(racing.case.x)} × {case[1]}"
        for cells in getattr(racing, name)():
            rows.append({"Model": racing.case.model.card.title, "Series × length": size} | cells)
            yield rows[-1]
    for title, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        last = dict.fromkeys(rows[0], "") | {"Model": title}
        for heading in (heading for heading in last if heading.startswith("Speed-up")):
            last[heading] = summary(row[heading] for row in rows if row[heading] != "missed")
        yield last


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--full", action="store_true", help="every row on every case")
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--lengths", nargs="+", type=int)
    options = parser.parse_args()
    for name in options.rows or ROWS:
        cases = [
            (model, length, count)
            for model, length, count, usual in CASES
            if (options.full or name in usual)
            and model in (options.models or [model])
            and length in (options.lengths or [length])
        ]
        if cases:
            print_table(ROWS[name], table(name, cases))


if __name__ == "__main__":
    main()
