"""Reading ECG5000's test file, and ten times as much, beside other tools' readers.

Each figure comes from a fresh process, so that its peak memory is its own.
"""

import argparse
import importlib
import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
import torch

import tsadv_core as ts
from benchmarks.common import print_table, timed

PEERS = {
    ".tsv": [
        ("sktime.datasets", "load_from_ucr_tsv_to_dataframe"),
        ("tslearn.utils.utils", "_load_txt_uea"),
        ("numpy", "loadtxt"),
    ],
    ".ts": [("sktime.datasets", "load_from_tsfile")],
}


def write(folder, suffix, copies):
    """ECG5000's test series, repeated."""
    data = ts.load_dataset("ECG5000")
    labels = [data.class_names[index] for index in data.y_test]
    rows = [line.split("\t") for line in ts.to_ucr_text(data.x_test, labels).splitlines()] * copies
    path = folder / f"copies{copies}{suffix}"
    if suffix == ".tsv":
        path.write_text("".join("\t".join(row) + "\n" for row in rows))
    elif suffix == ".ts":
        header = "@problemName P\n@timeStamps false\n@univariate true\n@classLabel true 1 2 3 4 5\n"
        body = "".join(f"{','.join(row[1:])}:{row[0]}\n" for row in rows)
        path.write_text(f"{header}@data\n{body}")
    else:  # as a German spreadsheet saves it, with a gap in the last row
        rows[-1] = [*rows[-1][:9], "", *rows[-1][10:]]
        frame = pd.DataFrame(rows, columns=["label", *(f"t{k}" for k in range(data.length))])
        path.write_text(frame.to_csv(sep=";", index_label="id").replace(".", ","))
    return path


def measure(module, function, path, repeats):
    torch.set_num_threads(1)
    read = getattr(importlib.import_module(module), function)
    seconds, _ = timed(lambda: read(str(path)), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e6)


def rows(folder, full):
    context = multiprocessing.get_context("spawn")
    for suffix in (".tsv", ".ts", ".csv"):
        small, large = (write(folder, suffix, copies) for copies in (1, 10))
        for reader in [("tsadv_core", "load_dataset"), *PEERS.get(suffix, [])]:
            with ProcessPoolExecutor(1, context) as pool:
                once, _ = pool.submit(measure, *reader, small, 5).result()
                row = {"format": suffix, "reader": ".".join(reader), "4,500 series (s)": once}
                tenfold = growth = peak = "–"
                if full or reader[0] == "tsadv_core":
                    tenfold, peak = pool.submit(measure, *reader, large, 3).result()
                    growth = tenfold / once
            yield row | {"45,000 series (s)": tenfold, "growth": growth, "peak (GB)": peak}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="give the peers the large file too")
    with tempfile.TemporaryDirectory() as folder:
        title = "Reading (medians, imports excluded; tsadv also checks, repairs and splits)"
        print_table(title, rows(Path(folder), parser.parse_args().full))


if __name__ == "__main__":
    main()
