"""From rows of text to numbers."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from . import limits
from .records import Values

MISSING = frozenset({"", "?", "nan", "na", "n/a", "#n/a", "null"})
_NUMBER_IN_ANY_STYLE = re.compile(r"[-+−(]?[.,]?\d[\d.,'\s]*([eE][-+−]?\d+)?[-)]?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def looks_numeric(cell: str) -> bool:
    """True also for styles that `parse_rows` refuses, so that it gets to name them."""
    return _NUMBER_IN_ANY_STYLE.fullmatch(cell) is not None


def loose_number(cell: str) -> float:
    """The value with either decimal mark, or NaN. Only for telling a table's layout."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def parse_rows(
    rows: list[str],
    separator: str,
    place: Callable[[int, int], str],
    columns: Sequence[int] | None = None,
    decimal_comma: bool = False,
) -> Values:
    """One row of values per string, NaN where a cell is missing or the row has ended.

    `place(row, column)` words the position of a cell that is no number.
    """
    if columns is None:
        columns = range(max(row.count(separator) for row in rows) + 1)
        limits.LENGTH.check(len(columns), "The series are too long")
    limits.VALUES.check(len(rows) * len(columns), "The set is too large")
    readable = [row.translate(_SWAP_MARKS) for row in rows] if decimal_comma else rows
    if all(readable):  # loadtxt would drop an empty row
        try:
            return np.loadtxt(
                readable, np.float32, comments=None, delimiter=separator, usecols=columns, ndmin=2
            )
        except ValueError:
            pass  # gaps, short rows or a bad cell: go cell by cell
    values = np.empty((len(rows), len(columns)), np.float32)
    for index, row in enumerate(readable):
        cells = row.split(separator)
        numbers = [_number(cells[at]) if at < len(cells) else math.nan for at in columns]
        if None in numbers:
            column = columns[numbers.index(None)]
            cell = rows[index].split(separator)[column].strip()
            raise InputError(f"{place(index, column)}: {_why_not(cell, decimal_comma)}")
        with np.errstate(over="ignore"):  # infinite values are refused later, by row
            values[index] = numbers
    return values


def _number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell.replace("−", "-"))
    except ValueError:
        return math.nan if is_missing(cell.strip()) else None


def _why_not(cell: str, decimal_comma: bool) -> str:
    if looks_numeric(cell):
        example = "-1234,5" if decimal_comma else "-1234.5"
        return (
            f"{cell[:40]!r} is not a plain number. Write numbers like {example}: the sign first, "
            "one kind of decimal mark, and no thousands separators."
        )
    return f"{cell[:40]!r} is not a number. Correct it, or leave it empty if the value is missing."
