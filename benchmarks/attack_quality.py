"""How strong the attacks are, beside the papers' forms and Foolbox. Nothing here is timed.

The default is a small sample. The tables in docs/attacks.md come from `--full`.
"""

import argparse
import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import torch

import tsadv_core as ts
from benchmarks import attack_measures
from benchmarks.attack_cases import Case
from benchmarks.common import print_table

SETS = ["ECG200", "ECG5000", "ECGFiveDays", "UWaveGestureLibrary", "Phoneme"]
MODELS = ["mlp", "cnn", "fcn"]
# Time steps attacked per case on the costly models, within 6 to 40 series.
TIME_STEPS = {"fcn": 2400, "minirocket": 2000, "resnet": 6000}
TABLES = ["wasserstein", "sfattack", "minimum_norm", "baselines", "black_box", "published_bim"]
# ResNet's accuracy, clean and under FGSM and BIM at ε 0.1: results/all-results.csv of
# github.com/hfawaz/ijcnn19attacks (Ismail Fawaz et al., IJCNN 2019).
PUBLISHED = {
    "ECG200": (0.89, 0.61, 0.46),
    "ECG5000": (0.935, 0.761, 0.364),
    "ECGFiveDays": (0.962, 0.302, 0.039),
}


def published_bim(data, model, count):
    """Accuracy on wrong and right series alike, ours : published."""
    rows = torch.randperm(len(data.x_test), generator=torch.Generator().manual_seed(0))[:count]
    x, y = data.x_test[rows], data.y_test[rows]
    ours = [ts.accuracy(model, x, y)] + [
        ts.attack(model, x, y, method, stop="flip").summary(dtw=False)["accuracy_after"]
        for method in (ts.FGSM(), ts.BIM())
    ]
    cells = zip(("Clean", "FGSM", "BIM"), ours, PUBLISHED[data.name], strict=True)
    return {"Series": len(x)} | {title: f"{a:.3f} : {b:.3f}" for title, a, b in cells}


def measure(job):
    table, name, architecture, count, device = job
    data = ts.load_dataset(name)
    model = ts.train(data, architecture, device=device)
    count = count or max(6, min(40, TIME_STEPS.get(architecture, 10**6) // data.length))
    row = {"Set": name, "Model": model.card.title}
    if table == "published_bim":
        return table, row | published_bim(data, model, 10 * count)
    case = Case.of(data, model, count, device)
    return table, row | {"Series": len(case.x)} | getattr(attack_measures, table)(case)


def jobs(tables, sets, models, count, device):
    for table in tables:
        for name in sets:
            chosen = {
                "black_box": ["minirocket"],
                "published_bim": ["resnet"] * (name in PUBLISHED),
            }.get(table, models)
            yield from ((table, name, model, count, device) for model in chosen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--full", action="store_true", help="5 sets, 3 models: 20 CPU-minutes")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--series", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes side by side")
    options = parser.parse_args()
    work = jobs(
        options.tables or TABLES,
        options.sets or (SETS if options.full else SETS[:1]),
        options.models or (MODELS if options.full else MODELS[:2]),
        options.series or (None if options.full else 12),
        options.device,
    )
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for table, rows in itertools.groupby(pool.map(measure, work), key=lambda pair: pair[0]):
            print_table(table, (row for _, row in rows))


if __name__ == "__main__":
    main()
