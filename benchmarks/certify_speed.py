"""Certification time against ART's randomized smoothing, and of the deterministic certificate."""

import argparse
import warnings
from functools import partial

import numpy as np
import torch

import tsadv_core as ts
from benchmarks.common import print_table, timed

SIGMA, DRAWS, ALPHA = 0.25, 1000, 0.001
ART_BATCHES = (32, 128, 1000)


def spread(data, count):
    rows = torch.arange(count) * len(data.y_test) // count
    return data.x_test[rows], data.y_test[rows]


def art_certificate(model, x, classes):
    """ART on the very same module, at the batch size that suits it best."""
    from art.estimators.certification.randomized_smoothing import PyTorchRandomizedSmoothing

    loss, shape = torch.nn.CrossEntropyLoss(), tuple(x.shape[1:])
    peer = PyTorchRandomizedSmoothing(
        model, loss, shape, classes, device_type="cpu", scale=SIGMA, alpha=ALPHA
    )
    np.random.seed(0)
    run = partial(peer.certify, n=DRAWS)
    run(x[:1].numpy())
    trials = {size: timed(partial(run, x[:1].numpy(), batch_size=size), 2) for size in ART_BATCHES}
    best = min(trials, key=lambda size: trials[size][0])
    seconds, (prediction, radius) = timed(partial(run, x.numpy(), batch_size=best))
    return seconds, torch.from_numpy(prediction), torch.from_numpy(radius)


def against_art(data, counts):
    method = ts.GaussianSmoothing(SIGMA, DRAWS)
    for name, count in counts.items():
        model = ts.train(data, name, device="cpu", defence=ts.NoiseTraining(SIGMA, "gaussian"))
        x, y = spread(data, count)
        art_seconds, prediction, radius = art_certificate(model, x, len(data.class_names))
        radius = radius * (prediction == y)
        ts.certify(model, x[:1], method)
        for enough in (None, SIGMA / 2, SIGMA, 1.5 * SIGMA):
            seconds, ours = timed(partial(ts.certify, model, x, method, alpha=ALPHA, enough=enough))
            if enough is None:
                question, theirs = "mean radius", float(radius.mean())
                found = float(ours.correct_radius(y).mean())
            else:
                question = f"share certified at {enough:g}"
                theirs = float((radius >= enough).double().mean())
                found = ours.certified_accuracy(y, enough)
            yield {
                "model": f"{name}, {count} series",
                "question": question,
                "ART": theirs,
                "tsadv": found,
                "ART ms per series": 1000 * art_seconds / count,
                "tsadv ms per series": 1000 * seconds / count,
                "speed-up": art_seconds / seconds,
            }


def deterministic(names):
    method = ts.WassersteinSmoothing(0.1, DRAWS)
    for name in names:
        data = ts.load_dataset(name)
        robust, x = ts.train_certifiable(data, device="cpu"), data.x_test[:1000]
        exact = timed(partial(ts.certify, robust, x), 7)[0] / len(x)
        forward = timed(partial(ts.predict, robust, x), 7)[0] / len(x)
        row = {"data": name, "µs per series": 1e6 * exact, "in forward passes": exact / forward}
        for plain, count in (("mlp", 20), ("fcn", 2)):
            model = ts.train(data, plain, device="cpu")
            seconds = timed(partial(ts.certify, model, x[:count], method), 3)[0] / count
            row[f"speed-up over the smoothed {plain}"] = seconds / exact
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="all of ECG200, and five sets")
    full = parser.parse_args().full
    warnings.simplefilter("ignore")
    print_table(
        f"Gaussian smoothing on ECG200: σ {SIGMA}, {DRAWS} draws, α {ALPHA}",
        against_art(ts.load_dataset("ECG200"), {"mlp": 100, "fcn": 100 if full else 20}),
    )
    more = ["ECGFiveDays", "TwoLeadECG", "GunPoint"] if full else []
    print_table(
        f"The deterministic certificate against {DRAWS} draws",
        deterministic(["ECG200", "ECG5000", *more]),
    )


if __name__ == "__main__":
    main()
