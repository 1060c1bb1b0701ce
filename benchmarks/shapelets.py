"""Time and peak memory of the shapelet search."""

import resource

import tsadv_core as ts
from benchmarks.common import print_table, timed
from tsadv_core.shapelets import find_shapelets


def row(name):
    data = ts.load_dataset(name)
    seconds, _ = timed(lambda: find_shapelets(data))
    return {
        "data": name,
        "training series": "×".join(map(str, data.x_train.shape)),
        "seconds": seconds,
        "peak of the process (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    print_table(
        "Shapelet search", map(row, ("ECG200", "ECG5000", "UWaveGestureLibrary", "Phoneme"))
    )
