"""What the benchmarks share. Data comes from TSADV_DATA or a download, as it does for users."""

import os
import platform
import statistics
import time
from pathlib import Path

import torch


def hardware():
    """One line that says where the figures come from."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return (
        f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores{gpu}; "
        f"torch {torch.__version__}, {torch.get_num_threads()} threads"
    )


def timed(work, repeats=1):
    """The median seconds of `work()`, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def print_table(title, rows):
    """Print mappings from heading to value as a Markdown table, each row as it comes."""
    print(f"\n### {title}\n\n{hardware()}\n")
    printed = []
    for row in rows:
        if not printed:
            print("| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        cells = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in row.values()]
        print("| " + " | ".join(cells) + " |", flush=True)
        printed.append(row)
    return printed
