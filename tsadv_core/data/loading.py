"""From a name or a path to a `Dataset`."""

import os
import zipfile
from pathlib import Path

import numpy as np
import torch

from ..errors import InputError
from ..progress import Progress, silent
from .dataset import Dataset


def load_dataset(
    source: str | Path, options: None = None, *, progress: Progress = silent
) -> Dataset:
    """Read an archive set from the folder that TSADV_DATA names."""
    root, name = Path(os.environ.get("TSADV_DATA", ".")), str(source)
    parts = []
    for split in ("TRAIN", "TEST"):
        stem = f"{name}_{split}"
        if (root / f"{name}.zip").exists():
            with zipfile.ZipFile(root / f"{name}.zip") as archive:
                text = archive.read(next(n for n in archive.namelist() if stem in n)).decode()
        elif found := sorted((root / name).glob(f"{stem}.*")):
            text = found[0].read_text()
        else:
            raise InputError(f"There is no data set called {name}.")
        if "@data" in text:
            rows = [line.split(":") for line in text.split("@data")[1].split()]
            x = np.array([[cell.split(",") for cell in row[:-1]] for row in rows], dtype=float)
            parts.append((x, [row[-1] for row in rows]))
        else:
            rows = [line.split() for line in text.splitlines()]
            parts.append((np.array([[row[1:]] for row in rows], float), [row[0] for row in rows]))
    names = sorted(
        set(parts[0][1] + parts[1][1]), key=lambda label: (len(label) * label.isdigit(), label)
    )
    tensors = []
    for x, labels in parts:
        if np.isnan(x).any():
            raise InputError(f"{name} has missing values.")
        tensors += [torch.tensor(x).float(), torch.tensor([names.index(v) for v in labels])]
    return Dataset(name, *tensors, names)
