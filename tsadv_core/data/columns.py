"""Which columns of a table hold the label, an ID and the series."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile

from ..errors import InputError
from . import limits
from .cells import is_missing, looks_numeric, loose_number
from .options import ReadOptions
from .records import listed
from .table import ID_NAME, LABEL_NAME, Table

_NUMBERED = re.compile(r"([^\W\d].*?|)(\d{1,9})(\D*)")
_EDGE = 6


class Kind(IntEnum):
    """What a column holds. One of a higher kind than the series is no part of them."""

    REAL = 0
    WHOLE = 1  # 2.0
    INTEGER = 2  # 2
    TEXT = 3
    EMPTY = 4


@dataclass
class Layout:
    label: int
    identifier: int | None
    channels: list[list[int]]
    notes: list[str]


def find_column(spec: str, header: list[str], width: int) -> int:
    """A header's name wins over a position."""
    wanted = spec.strip().casefold()
    names = [name.casefold() for name in header]
    if names.count(wanted) > 1:
        raise InputError(f"Several columns are called {spec!r}. Give its number instead.")
    if wanted in names:
        return names.index(wanted)
    if wanted in ("first", "last"):
        return 0 if wanted == "first" else width - 1
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    known = f", or a name ({listed(header)})" if header else ""
    raise InputError(f"There is no column {spec!r}. Give first, last, 1 to {width}{known}.")


def find_layout(table: Table, options: ReadOptions, is_archive_file: bool) -> Layout:
    """Follow the options, then the header, then the content; ask where two readings remain."""

    def given(spec: str) -> int:
        return find_column(spec, table.header, table.width)

    skipped = {given(spec) for spec in (options.skip_columns or "").split(",") if spec.strip()}
    has_no_id = (options.id_column or "").strip().lower() == "none"
    identifier = given(options.id_column) if options.id_column and not has_no_id else None
    label = given(options.label_column) if options.label_column else None
    free = [at for at in range(table.width) if at not in skipped and at != identifier]
    if len(free) <= limits.MIN_LENGTH:
        raise InputError(
            f"It has only {len(free)} columns. Put one series in each row: a label and at least "
            f"{limits.MIN_LENGTH} values."
        )
    if label is None and is_archive_file and _follows_archive(table, free):
        return Layout(free[0], identifier, [free[1:]], [])

    if label is None:
        label = _only(table, _named(table, LABEL_NAME, free))
    ids = [] if has_no_id else [at for at in _named(table, ID_NAME, free) if at != label]
    free = [at for at in free if at != label and at not in ids]
    channels = _numbered_channels(table, free)
    numbered = {at for channel in channels for at in channel}
    apart = [at for at in free if at not in numbered] if channels else []
    if not channels or (
        label is None and not any(_is_label_like(table.column(at)) for at in apart)
    ):
        apart += _standing_out(table, [at for at in free if at not in apart])
    if not (has_no_id or ids or apart or identifier is not None) and _counts_rows(table, free[0]):
        ids = [free.pop(0)]
    if label is None:
        label = _guess_label(table, free, apart)
    if has_no_id and not channels:
        apart = [at for at in apart if _kind(table.column(at)) >= Kind.TEXT]
    left_out = sorted({*ids, *apart} - {label})
    if identifier is None and ids:  # of a row's ID and a patient's, the split needs the patient's
        identifier = min(ids, key=lambda at: len(set(table.column(at))))

    notes = [f"The labels are in {table.title(label)}."]
    if shown := [table.title(at) for at in left_out if any(table.column(at))]:
        notes.append(f"Not part of the series: {listed(shown)}.")
    dropped = {label, *left_out}
    series = [at for at in free if at not in dropped]
    channels = [[at for at in channel if at not in dropped] for channel in channels]
    if options.channels or not channels:
        channels = [series]
    elif len(channels) > 1:
        starts = listed(table.header[channel[0]] for channel in channels)
        notes.append(f"The header names {len(channels)} channels, starting at {starts}.")
    if any(channel != sorted(channel) for channel in channels):
        notes.append("The columns were put in the order of the numbers in their names.")
    return Layout(label, identifier, channels, notes)


def _follows_archive(table: Table, free: list[int]) -> bool:
    """Archive files have the label first. A file that is only named like one may not."""
    if table.header or _kind(table.column(free[0])) is Kind.REAL:
        return False
    rivals = [at for at in (free[1], free[-1]) if _is_label_like(table.column(at))]
    if not _repeats(table.column(free[0])):
        return not rivals
    return all(_kind(table.column(at)) is not Kind.TEXT for at in rivals)


def _named(table: Table, pattern: re.Pattern[str], among: list[int]) -> list[int]:
    return [at for at in among if table.header and pattern.fullmatch(table.header[at].lower())]


def _only(table: Table, candidates: list[int]) -> int | None:
    if len(candidates) > 1:
        choices = " or ".join(table.title(at) for at in candidates[:4])
        raise InputError(f"The labels could be in {choices}. Set the label column.")
    return candidates[0] if candidates else None


def _numbered_channels(table: Table, free: list[int]) -> list[list[int]]:
    """Runs of names such as t0, t1, … or x_1, x_2, …, y_1, y_2, …; empty if there are none."""
    runs: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for at in free if table.header else []:
        name = table.header[at].lower()
        if match := _NUMBERED.fullmatch(name[:100]):
            stem, number, ending = match.groups()
            # In t-3, t-2 the dash may be a minus, so the file's order stands.
            runs[f"{stem}#{ending}"].append((at if stem.endswith("-") else int(number), at))
        elif is_missing(name) and _kind(table.column(at)) is Kind.REAL:
            return []  # values that only lack a name
        elif looks_numeric(name):
            runs["number"].append((at, at))
    if "number" in runs:  # 0, 0.5, 1 is one run
        runs["number"] = [(at, at) for _, at in runs["number"] + runs.pop("#", [])]
    channels = [[at for _, at in sorted(run)] for run in runs.values()]
    channels = [channel for channel in channels if len(channel) >= limits.MIN_LENGTH]
    is_regular = len(set(map(len, channels))) == 1 and sum(map(len, channels)) > len(free) / 2
    return channels if is_regular else []


def _kind(cells: list[str]) -> Kind:
    filled = [cell for cell in cells[:: len(cells) // 500 + 1] if not is_missing(cell)]
    if not filled:
        return Kind.EMPTY
    if sum(map(looks_numeric, filled)) <= len(filled) / 2:
        return Kind.TEXT
    numbers = list(filter(looks_numeric, filled))
    if all(cell.strip("-+−()").isdecimal() for cell in numbers):
        return Kind.INTEGER
    return Kind.WHOLE if all(loose_number(cell).is_integer() for cell in numbers) else Kind.REAL


def _repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _is_label_like(cells: list[str]) -> bool:
    mostly_filled = sum(map(is_missing, cells)) < len(cells) / 2
    return Kind.REAL < _kind(cells) < Kind.EMPTY and mostly_filled and _repeats(cells)


def _standing_out(table: Table, free: list[int]) -> list[int]:
    """The columns at either end that are written unlike the series between them."""
    rows = [row.split("\t") for row in table.rows[:: len(table.rows) // 20 + 1]]
    inner = free[len(free) // 3 : len(free) * 2 // 3 + 1]
    series = _usual_kind([row[at].strip() for at in inner for row in rows if at < len(row)])
    found = set()
    for edge in (free[:_EDGE], free[: -_EDGE - 1 : -1]):
        run = list(takewhile(lambda at: _kind(table.column(at)) > series, edge))
        for at in run:
            cells = table.column(at)
            is_padding = sum(map(is_missing, cells)) >= len(cells) / 2 or len(set(cells)) == 1
            if _kind(cells) is Kind.TEXT or not any(cells) or not (is_padding or run == edge):
                found.add(at)
    return sorted(found)


def _usual_kind(cells: list[str]) -> Kind:
    """A few fractions among counts must not make every column of counts stand out."""
    kinds = sorted(_kind([cell]) for cell in cells[:: len(cells) // 500 + 1] if looks_numeric(cell))
    return kinds[len(kinds) // 2] if kinds else Kind.INTEGER


def _counts_rows(table: Table, at: int) -> bool:
    numbers = [loose_number(cell) for cell in table.column(at)]
    return len(numbers) > 3 and all(n == numbers[0] + step for step, n in enumerate(numbers))


def _guess_label(table: Table, free: list[int], apart: list[int]) -> int:
    def label_like(columns: list[int]) -> list[int]:
        found = [at for at in columns if _is_label_like(table.column(at))]
        return [at for at in found if len(set(table.column(at))) > 1] or found

    filled = [at for at in apart if Kind.REAL < _kind(table.column(at)) < Kind.EMPTY]
    inside = [at for at in free if at not in apart]
    ends = label_like([inside[0], inside[-1]]) if inside else []
    # A column with another value in each row is the label only if nothing else can be.
    label = _only(table, label_like(apart) or (ends + filled if ends else filled))
    if label is None and len(table.rows) == 1 and _kind(table.column(free[0])) > Kind.REAL:
        label = free[0]
    if label is None:
        raise InputError(
            "No column looks like class labels. Put the label first or last in each row (first "
            "if rows differ in length), or set the label column. Regression is not supported."
        )
    return label
