"""Series that are already arrays: in memory, or in .npy and .npz files."""

import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ..errors import InputError
from . import limits
from .assemble import assemble
from .columns import find_column
from .dataset import Calibration, Dataset
from .options import ReadOptions
from .records import Records


def from_arrays(
    x: ArrayLike,
    labels: ArrayLike,
    x_test: ArrayLike | None = None,
    labels_test: ArrayLike | None = None,
    *,
    name: str = "Arrays",
    options: ReadOptions | None = None,
    calibration: Calibration | None = None,
) -> Dataset:
    """Build a set from `(N, T)` or `(N, C, T)` values, or a list of series of any lengths.

    Without test arrays, the series are split as a single file would be.
    """
    if (x_test is None) != (labels_test is None):
        raise InputError("Give both x_test and labels_test, or neither.")
    options = options or ReadOptions()
    parts = [array_records(x, labels, options)]
    if x_test is not None:
        parts.append(array_records(x_test, labels_test, options))
        parts[1].file = "x_test"
    parts[0].calibration = calibration
    return assemble(name, parts, options)


def load_array(content: bytes) -> NDArray[Any]:
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, OverflowError) as error:
        raise InputError(
            "It is damaged, or holds Python objects, which can run code when loaded. Save plain "
            f"arrays of numbers and of str. ({error})"
        ) from None


def array_records(x: Any, labels: Any, options: ReadOptions) -> Records:
    values, names = _channels_first(_numbers(x), options.channels), _plain(labels)
    if names.ndim == 2 and names.shape[1] == 1:
        names = names[:, 0]
    if names.shape != (len(values),):
        raise InputError(
            f"{len(values)} series need as many labels, one each, but the labels have shape "
            f"{names.shape}."
        )
    limits.check_shape(*values.shape)
    if names.dtype.kind == "f" and (names[np.isfinite(names)] % 1).any():
        raise InputError("The labels are fractions, not classes. Regression is not supported.")
    text = [
        name.decode(errors="replace")
        if isinstance(name, bytes)
        else ""
        if name is None
        else str(name)
        for name in names.tolist()
    ]
    with np.errstate(over="ignore"):  # infinite values are refused later, by row
        return Records(values.astype(np.float32), text, "the array of labels")


def labelled_matrix_records(matrix: NDArray[Any], options: ReadOptions) -> Records:
    """One array whose first or last column holds the labels."""
    values = _numbers(matrix)
    advice = "Add the labels as y.npy, or save both in one .npz as x and y."
    if values.ndim != 2 or not values.size:
        raise InputError(f"An array of shape {values.shape} has no label column. {advice}")
    width = values.shape[1]
    if options.label_column:
        ends = [find_column(options.label_column, [], width)]
    else:
        ends = [at for at in (0, width - 1) if (values[:, at] == values[:, at].round()).all()]
    if not ends:
        raise InputError(f"Neither the first nor the last column holds class numbers. {advice}")
    if len(ends) > 1:
        raise InputError("The labels could be in the first or last column. Set the label column.")
    records = array_records(np.delete(values, ends[0], 1), values[:, ends[0]], options)
    records.label_source = f"column {ends[0] + 1}"
    records.notes.append(f"The labels are in {records.label_source}.")
    return records


def _plain(array: Any) -> NDArray[Any]:
    if isinstance(array, Tensor):
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    try:
        return np.asarray(array)
    except ValueError:
        raise InputError("The rows of an array differ in shape.") from None


def _numbers(x: Any) -> NDArray[Any]:
    if isinstance(x, list | tuple) and x:
        return _stacked([np.atleast_1d(_numbers_of(series)) for series in x])
    return _numbers_of(x)


def _numbers_of(x: Any) -> NDArray[Any]:
    values = _plain(x)
    if values.dtype.kind not in "biuf":
        raise InputError(f"Series must hold real numbers, not {values.dtype}.")
    return values


def _stacked(series: list[NDArray[Any]]) -> NDArray[Any]:
    if len({item.shape[:-1] for item in series}) > 1:
        raise InputError("The series differ in their number of channels. Each must be (C, T).")
    length = max(item.shape[-1] for item in series)
    limits.check_shape(len(series), int(np.prod(series[0].shape[:-1])), length)
    values = np.full((len(series), *series[0].shape[:-1], length), np.nan)
    for row, item in zip(values, series, strict=True):
        row[..., : item.shape[-1]] = item
    return values


def _channels_first(x: NDArray[Any], channels: int | None) -> NDArray[Any]:
    if x.ndim not in (2, 3) or not x.size:
        raise InputError(f"Series must have shape (N, T) or (N, C, T), not {x.shape}.")
    if x.ndim == 2:
        if x.shape[1] % (channels or 1):
            raise InputError(f"{x.shape[1]} values do not make {channels} equal channels.")
        return x.reshape(len(x), channels or 1, -1)
    _, middle, last = x.shape
    if channels == middle or (channels is None and middle <= last):
        return x
    if last == (channels or 1):
        return x.transpose(0, 2, 1)
    raise InputError(
        f"Shape {x.shape} could mean {middle} channels or {last}. Set channels to one of these."
    )
