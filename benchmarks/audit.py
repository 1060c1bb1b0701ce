"""The audit's time and memory: `python -m benchmarks.audit [--full]`. It needs ECG200 and ECG5000.

Each row is the `tsadv audit` command in a process of its own, from start-up to the written
report, with its models stored. `--full` adds audits of every test series, which take long.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import tsadv_core as ts
from benchmarks.common import print_table


def audited(*words):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "tsadv_app", "audit", *words, "--out", out]
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"This failed: {' '.join(command)}")
        facts = json.loads((Path(out) / "audit.json").read_text())
    return {
        "Test series": facts["data"]["test"],
        "Audited": facts["accuracy"]["total"],
        "Seconds": seconds,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "Peak MB": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
        "Verdict": facts["verdict"],
    }


def write_copies(data, copies, folder):
    """The set `copies` times over, each copy with a little noise of its own."""
    generator = torch.Generator().manual_seed(0)
    folder.mkdir()
    for part, x, y in (("TRAIN", data.x_train, data.y_train), ("TEST", data.x_test, data.y_test)):
        many = x.repeat(copies, 1, 1)
        many += 0.01 * torch.randn(many.shape, generator=generator)
        labels = [data.class_names[index] for index in y.repeat(copies)]
        (folder / f"{folder.name}_{part}.tsv").write_text(ts.to_ucr_text(many, labels))


def growth(folder, model, flags):
    first = None
    for copies in (1, 10):
        row = audited(str(folder / f"Times{copies}"), model, "--transfer", *flags)
        first = first or row
        yield row | {"Growth": row["Seconds"] / first["Seconds"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    full = parser.parse_args().full
    for name in ("fcn", "mlp"):
        ts.train(ts.load_dataset("ECG200"), name)
    print_table("The default audit of an FCN on ECG200", [audited("ECG200", "fcn")])

    data = ts.load_dataset("ECG5000")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for copies in (1, 10):
            write_copies(data, copies, folder / f"Times{copies}")
        ts.save_model(ts.train(data, "cnn"), model := str(folder / "cnn.safetensors"))
        print_table("A CNN on ECG5000, and on ten times as much", growth(folder, model, []))
        if full:
            every = ["--limit", str(10 * len(data.y_test))]
            print_table("The same, auditing every series", growth(folder, model, every))


if __name__ == "__main__":
    main()
